import type { Fault } from '../base/fault';
import { at, copyJson, ensureMap, isMap, type Json, type JsonObject, listAt, numberAt, toText } from '../base/json';
import { describe, type KubeObject } from './object';

// The kubelet stops a pod at the same time as proxies begin to take it out of its Services. Until they have, it still
// gets new connections. A `preStop` sleep keeps it serving for that time.

export const PRE_STOP_SECONDS = 5;

const DEFAULT_GRACE_SECONDS = 30;
const GRACE = 'terminationGracePeriodSeconds';
const POD = ['spec', 'template', 'spec'];

/**
 * A copy of a pod spec in which each container with no `preStop` hook sleeps before it is stopped, and still has its
 * whole grace period afterwards. Native sidecars need none: they are stopped after the other containers.
 */
export function withPreStopSleep(podSpec: JsonObject, seconds = PRE_STOP_SECONDS): JsonObject {
  const copy = copyJson(podSpec);
  const bare = listAt(copy, 'containers')
    .filter(isMap)
    .filter((container) => !hasHook(container));
  for (const container of bare) ensureMap(container, 'lifecycle').preStop = { sleep: { seconds } };
  const grace = copy[GRACE] ?? DEFAULT_GRACE_SECONDS;
  // Text is a variable for Flux to substitute.
  if (bare.length > 0 && typeof grace === 'number') copy[GRACE] = grace + seconds;
  return copy;
}

/**
 * The first container of a workload that serves one of these ports and would stop at once. Where no container declares
 * such a port, any of them may serve it, and one hook is taken to be enough.
 */
export function missingPreStop(workload: KubeObject, ports: readonly Json[]): Fault | undefined {
  const containers = listAt(workload, ...POD, 'containers');
  const serving = containers.filter((container) =>
    listAt(container, 'ports').some((port) =>
      ports.some((one) => one === at(port, 'containerPort') || one === at(port, 'name')),
    ),
  );
  const bare = (serving.length > 0 || containers.some(hasHook) ? serving : containers).find((one) => !hasHook(one));
  if (bare === undefined) return undefined;
  return {
    field: [...POD, 'containers', containers.indexOf(bare)],
    message:
      `The container '${toText(at(bare, 'name'))}' of ${describe(workload)} has no preStop hook. ` +
      'A promotion stops the old pods while they still get new connections, and those requests fail.',
    fix:
      'Call addPreStopSleep(target), from cdk8s-rollouts. ' +
      `In YAML, give the container lifecycle: { preStop: { sleep: { seconds: ${PRE_STOP_SECONDS} } } }.`,
  };
}

/** The grace period includes the hook, so a sleep can use up all of it. */
export function shortGracePeriod(workload: KubeObject): Fault | undefined {
  const grace = at(workload, ...POD, GRACE) ?? DEFAULT_GRACE_SECONDS;
  const sleep = Math.max(0, ...listAt(workload, ...POD, 'containers').map((container) => sleepOf(container) ?? 0));
  if (typeof grace !== 'number' || sleep === 0 || sleep < grace) return undefined;
  return {
    field: [...POD, GRACE],
    message:
      `The pods of ${describe(workload)} sleep for ${sleep}s before they stop, and their grace period is ${grace}s. ` +
      'That leaves no time to finish requests, and Kubernetes refuses a sleep action that is the longer of the two.',
    fix: `Set ${GRACE} to ${sleep + DEFAULT_GRACE_SECONDS}: the sleep, and then the time to shut down.`,
  };
}

function hasHook(container: Json): boolean {
  return Boolean(at(container, 'lifecycle', 'preStop'));
}

/** The seconds of a native sleep, or of a `sleep` command. */
function sleepOf(container: Json): number | undefined {
  const hook = at(container, 'lifecycle', 'preStop');
  const command = listAt(hook, 'exec', 'command').map(toText).join(' ');
  const [, seconds] = /\bsleep (\d+)s?(?![\w.])/.exec(command) ?? [];
  return numberAt(hook, 'sleep', 'seconds') ?? (seconds === undefined ? undefined : Number(seconds));
}
