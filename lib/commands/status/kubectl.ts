import { execFile } from 'node:child_process';
import { CliError } from '../../base/errors';
import { listAt, textAt } from '../../base/json';
import { parseJson, stringifyJson } from '../../base/json-text';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';

export interface Named {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export type Lookup = (named: Named) => KubeObject | undefined;

/** The cluster, for reading alone. */
export interface ClusterReader {
  /** Reads all at once. What does not exist is missing from the result. */
  get(objects: readonly Named[]): Promise<Lookup>;
  podsOf(job: Named): Promise<KubeObject[]>;
  /** Those about this very object, and not about an earlier one of its name. */
  eventsOf(object: KubeObject): Promise<KubeObject[]>;
}

export interface ListingReader extends ClusterReader {
  /** All objects of a resource such as `deployments.apps`, in one namespace or in all. */
  list(resource: string, namespace?: string): Promise<KubeObject[]>;
}

export function nameOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): Named {
  return { apiVersion, kind, namespace, name };
}

/** Reads through the user's kubectl, so that its kubeconfig and auth plugins work as they do there. */
export function kubectlReader(
  flags: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
): ListingReader {
  const get = (args: readonly string[], input = ''): Promise<KubeObject[]> =>
    new Promise((resolve, reject) => {
      const all = ['get', ...flags, ...args, '--output=json'];
      const child = execFile(
        'kubectl',
        all,
        { ...options, maxBuffer: 2 ** 29, timeout: 120_000 },
        (error, out, err) => {
          if (error?.code === 'ENOENT')
            reject(new CliError('kubectl was not found.', 'Install it, or add it to PATH.'));
          else if (error) reject(failure(error.killed ? 'no answer in two minutes' : err));
          else {
            try {
              const found = parseJson(out.trim() || '{"items":[]}');
              resolve(found.items ? (listAt(found, 'items') as KubeObject[]) : [found]);
            } catch {
              reject(failure('what it printed is not JSON'));
            }
          }
        },
      );
      // One that exits without reading its input says why in its exit code.
      child.stdin?.on('error', () => {}).end(input);
    });

  return {
    async get(objects) {
      const items = objects.map(({ apiVersion, kind, ...metadata }) => ({
        apiVersion,
        kind,
        metadata: { name: metadata.name, namespace: metadata.namespace },
      }));
      const list = stringifyJson({ apiVersion: 'v1', kind: 'List', items });
      const found =
        items.length > 0 ? await get(['--filename=-', '--ignore-not-found', '--show-managed-fields'], list) : [];
      const byIdentity = new Map(found.map((object) => [identityOf(object), object]));
      return (named) => byIdentity.get(identity(typeOf(named), named.namespace, named.name));
    },
    list: (resource, namespace) => get([resource, namespace ? `--namespace=${namespace}` : '--all-namespaces']),
    podsOf: ({ namespace, name }) => get(['pods', `--namespace=${namespace}`, `--selector=job-name=${name}`]),
    eventsOf(object) {
      const selector = `--field-selector=involvedObject.uid=${textAt(object, 'metadata', 'uid')}`;
      return get(['events', `--namespace=${object.metadata.namespace}`, selector]);
    },
  };
}

function failure(stderr: string): CliError {
  // Its log lines repeat the error several times.
  const [said = 'it failed'] = stderr.split('\n').filter((line) => line.trim() !== '' && !/^[EWI]\d{4} /.test(line));
  const fix = /no matches for kind "Kustomization"|resource type "kustomizations"/.test(said)
    ? 'This cluster has no Flux. See --kubeconfig and --context.'
    : "See --kubeconfig and --context, and that 'kubectl get' works for you.";
  return new CliError(`kubectl cannot read the cluster: ${said.replace(/^error: /, '')}`, fix);
}
