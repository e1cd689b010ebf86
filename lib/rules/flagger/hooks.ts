import type { Fault, Severity } from '../../base/fault';
import { at, type FieldPath, type Json, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { apexOf, entriesOf, hasPrimary, targetNameOf, targetTypeOf } from '../../systems/flagger/canary';
import { canaryNameOf } from '../../systems/flagger/names';
import { gatesWithoutSteps } from '../../systems/flagger/support';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule } from '../core/rule';
import { canaryRule } from './canary-rule';

const BLOCKING = ['bash', 'helm', 'helmv3', 'kubectl', 'concord'];
const TASKS = ['cmd', 'ngrinder', ...BLOCKING];
const MAKES_LOAD =
  /(^|[\s/;&|])(hey|wrk2?|ghz|ab|k6|fortio|vegeta|bombardier|siege|locust|artillery|while|for|watch)\s/;
const CHECKS =
  /\bcurl\b.*\s(-[a-zA-Z]*f|--fail)|\|\s*(grep|jq -e)\b|(^|\s)(test|pytest|bats|newman|grpc_health_probe)\s/;

interface Hook {
  readonly entry: Json;
  readonly path: FieldPath;
  readonly canary: KubeObject;
  readonly type: string;
  readonly url: string;
  /** The path of the URL, if the hook goes to Flagger's load tester. */
  readonly endpoint: string | undefined;
  /** The kind of task that the load tester is given, if any. */
  readonly task: string | undefined;
  readonly command: string;
}

function splitUrl(url: string): [host: string, path: string] {
  const [, host = '', path = ''] = /^\w+:\/\/([^/?#]*)([^?#]*)/.exec(url) ?? [];
  return [host, path.replace(/\/+$/, '')];
}

function hookRule(id: string, severity: Severity, summary: string, check: (hook: Hook) => Iterable<Fault>): Rule {
  return canaryRule(id, severity, summary, function* (canary, { cluster }) {
    for (const [entry, path] of entriesOf(canary, 'webhooks')) {
      const url = textAt(entry, 'url') ?? '';
      const command = textAt(entry, 'metadata', 'cmd') ?? '';
      const [host, route] = splitUrl(url);
      const isStated = host !== '' && host === splitUrl(cluster.flagger?.loadTester ?? '')[0];
      const isTester =
        isStated || /^flagger-loadtester([.:]|$)/.test(host) || (command !== '' && /load-?test/.test(host));
      const endpoint = isTester ? route : undefined;
      const task = endpoint === '' ? (textAt(entry, 'metadata', 'type') ?? 'cmd') : undefined;
      yield* check({ entry, path, canary, type: textAt(entry, 'type') || 'rollout', url, endpoint, task, command });
    }
  });
}

const cannotFail = hookRule(
  'flagger/hook-cannot-fail',
  'warning',
  'The load tester runs a test in the background and ignores its result, so the test cannot fail.',
  function* ({ path, type, task, command }) {
    if (task !== 'cmd' || command === '' || MAKES_LOAD.test(command)) return;
    if (type !== 'pre-rollout' && !type.startsWith('confirm-') && !(type === 'rollout' && CHECKS.test(command))) return;
    yield {
      field: [...path, 'metadata', 'type'],
      message: "The load tester ignores the result of a 'cmd' task, so this hook passes whatever the command does.",
      fix: "Use 'type: bash' in its metadata, and give the hook a timeout.",
    };
  },
);

const invalidTask = hookRule(
  'flagger/invalid-task',
  'error',
  'The load tester cannot run the task that a webhook sends to it.',
  function* ({ entry, path, type, task, command }) {
    if (task === undefined || type === 'event') return;
    const field = [...path, 'metadata'];
    if (!TASKS.includes(task)) {
      const message = `The load tester has no task of type '${task}', so every call fails.`;
      yield { field: [...field, 'type'], message, fix: `Use one of ${TASKS.join(', ')}.` };
    } else if (command === '' && task !== 'ngrinder' && task !== 'concord') {
      const effect = task === 'bash' || mapAt(entry, 'metadata')?.cmd === '' ? 'it tests nothing' : 'every call fails';
      yield {
        field: [...field, 'cmd'],
        message: `The load tester gets no command, so ${effect}.`,
        fix: "Give 'cmd' in the metadata.",
      };
    }
  },
);

const ALWAYS_PASS = ['/gate/approve', '/gate/open', '/gate/close', '/rollback/open', '/rollback/close', '/healthz'];

const gateUrl = hookRule(
  'flagger/gate-always-passes',
  'error',
  'A rollback webhook or an approval webhook calls an address that always succeeds.',
  function* ({ path, type, endpoint = '', task, command }) {
    const field = [...path, 'url'];
    if (type === 'rollback' && (ALWAYS_PASS.includes(endpoint) || (task === 'cmd' && command !== ''))) {
      const message = 'This call always succeeds, and when a rollback hook succeeds, the release is rolled back.';
      yield { field, message, fix: "Call the load tester's /rollback/check." };
    } else if (type.startsWith('confirm-') && /^\/gate\/(open|close)$/.test(endpoint)) {
      const message = 'This address opens or closes the gate and always succeeds, so the release never waits.';
      yield { field, message, fix: "Call the load tester's /gate/check.", severity: 'warning' };
    }
  },
);

const shortTimeout = hookRule(
  'flagger/test-without-timeout',
  'warning',
  'A test webhook sets no timeout, so Flagger waits for only ten seconds.',
  function* ({ entry, path, task = '', command }) {
    const isOneRequest = task === 'bash' && /^curl\s[^;&\n]*$/.test(command);
    if (!BLOCKING.includes(task) || at(entry, 'timeout') || isOneRequest) return;
    const message = 'Flagger waits ten seconds for this task, and counts a longer run as a failure.';
    yield { field: [...path, 'timeout'], message, fix: 'Give a timeout that is longer than the task.' };
  },
);

const wrongAddress = hookRule(
  'flagger/hook-address',
  'warning',
  'A webhook tests an address that does not lead to the new version.',
  function* ({ path, canary, type, task = '', command }) {
    const { namespace } = canary.metadata;
    // The first label of each host that names a Service of the Canary's namespace.
    const called = [...command.matchAll(/https?:\/\/([a-z0-9-]+)(?:\.([a-z0-9-]+))?/g)]
      .filter(([, , second]) => second === undefined || second === namespace)
      .map(([, first]) => first);
    const field = [...path, 'metadata', 'cmd'];
    const [target, apex] = [targetNameOf(canary) ?? '', apexOf(canary) ?? ''];

    if (targetTypeOf(canary) === KNATIVE_SERVICE) {
      const absent = [canaryNameOf(target), `canary-${target}`, `candidate-${target}`, `latest-${target}`];
      for (const host of absent.filter((one) => called.includes(one))) {
        const message = `On Knative, Flagger makes no Service and keeps no tag, so nothing answers at '${host}'.`;
        yield { field, message, fix: `Call '${target}', or use a KnativeRollout, which gives the candidate a URL.` };
      }
    }
    if (type !== 'pre-rollout' || !BLOCKING.includes(task) || called.length === 0) return;
    if (called.every((host) => host === apex)) {
      const fix = hasPrimary(canary)
        ? `Call '${canaryNameOf(apex)}'.`
        : 'Use a KnativeRollout, which gives the candidate a URL.';
      yield {
        field,
        message: `Before the first step, '${apex}' leads only to the old version, so the new one is not tested.`,
        fix,
      };
    }
  },
);

const neverCalled = canaryRule(
  'flagger/hook-never-called',
  'warning',
  "Flagger never calls this webhook with the Canary's release strategy.",
  function* (canary) {
    yield* gatesWithoutSteps(canary);
    if (at(canary, 'spec', 'skipAnalysis') !== true) return;
    for (const [hook, field] of entriesOf(canary, 'webhooks')) {
      const type = textAt(hook, 'type') || 'rollout';
      if (['confirm-rollout', 'post-rollout', 'event'].includes(type)) continue;
      const message = `With 'skipAnalysis', Flagger promotes without calling a ${type} hook.`;
      yield { field, message, fix: "Remove 'skipAnalysis' once the urgent release is out." };
    }
  },
);

export const hookRules: readonly Rule[] = [cannotFail, invalidTask, gateUrl, shortTimeout, wrongAddress, neverCalled];
