import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { TestContext } from 'vitest';
import { type KubeObject, kube, ref } from '../../cluster/harness';
import { listen } from '../../cluster/harness/processes';

const API = 'notification.toolkit.fluxcd.io/v1beta3';

/** One thing that notification-controller has posted. */
export interface Notice {
  /** The Kustomization that it is about. */
  readonly name: string;
  readonly isError: boolean;
  readonly text: string;
  readonly sha?: string;
  readonly at: number;
}

export interface Notifications {
  /** Each error event of any Kustomization in the namespace, as a team's own Alert would get it. */
  readonly errors: readonly Notice[];
  /** What the Provider `slack` has posted. No Alert uses it until the test declares one. */
  readonly chat: readonly Notice[];
  /** The commit statuses that the Provider `github` has set, likewise. */
  readonly statuses: readonly Notice[];
}

/** Declares Flux Providers that post to a mock on loopback, until the test ends. */
export async function watchNotifications(context: TestContext, namespace: string): Promise<Notifications> {
  const [errors, chat, statuses]: [Notice[], Notice[], Notice[]] = [[], [], []];
  const shaIn = (body: string): string | undefined => /sha1:([0-9a-f]{40})/.exec(body)?.[1];
  const server = createServer(async (request, response) => {
    const [body, at, path = ''] = [await text(request), Date.now(), request.url];
    response.setHeader('content-type', 'application/json');
    // GitHub is asked for a commit's statuses first. With none, each event shows as a status.
    if (request.method === 'GET') return void response.end('[]');
    const posted = JSON.parse(body);
    if (path === '/errors') {
      errors.push({ name: posted.involvedObject.name, isError: true, text: posted.message, sha: shaIn(body), at });
    } else if (path === '/slack') {
      const [{ author_name: author, color, text }] = posted.attachments;
      chat.push({ name: author.split(/[/.]/)[1], isError: color === 'danger', text, sha: shaIn(body), at });
    } else {
      const [name, sha] = [posted.context.split('/')[1], path.split('/').at(-1)];
      statuses.push({ name, isError: posted.state !== 'success', text: posted.description, sha, at });
    }
    response.end('{}');
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  context.onTestFinished(() => server.close().closeAllConnections());

  const declare = (kind: string, name: string, spec: object): Promise<unknown> =>
    kube.create({ ...ref(`${API}/${kind}`, name, namespace), spec } as KubeObject);
  await kube.create({ ...ref('v1/Secret', 'github', namespace), data: { token: btoa('mock') } } as KubeObject);
  await declare('Provider', 'github', { type: 'github', address: `${url}/team/shop`, secretRef: { name: 'github' } });
  await declare('Provider', 'slack', { type: 'slack', address: `${url}/slack` });
  await declare('Provider', 'errors', { type: 'generic', address: `${url}/errors` });
  const eventSources = [{ kind: 'Kustomization', name: '*' }];
  await declare('Alert', 'errors', { providerRef: { name: 'errors' }, eventSeverity: 'error', eventSources });
  return { errors, chat, statuses };
}
