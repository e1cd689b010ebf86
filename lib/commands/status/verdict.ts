import { at, textAt } from '../../base/json';
import type { OutputChart } from '../shared/output';
import type { Applying } from './applying';
import type { RunnerStatus } from './runner';
import type { PartStatus, Verdict } from './state';

export interface Observed {
  readonly chart: Pick<OutputChart, 'jobs' | 'upstream'>;
  readonly gate: Applying;
  readonly release: Applying;
  readonly runner?: RunnerStatus;
  readonly parts: readonly PartStatus[];
}

/** How far this checkout's release of one chart is. In a chain, the gate can be at an older commit than the release. */
export function verdictOn(observed: Observed): Verdict {
  const { gate, release, runner, parts } = observed;
  const canaries = parts.filter(({ kind }) => kind === 'canary');
  const isFinished = !runner || runner.whole === 'done';
  if (isFinished && release.hasPassed && canaries.every(({ state }) => state === 'promoted')) {
    if (hasFluxFailed(release) && canaries.length === 0)
      return { state: 'promoted', detail: `Flux has since reported: ${release.message}` };
    return { state: 'promoted', detail: runner?.isByHand ? 'The gate was opened by hand.' : '' };
  }

  const failure = failureIn(observed);
  if (failure) return failure;

  // A release that Flux has applied goes on while a later gate runs, unless that gate has replaced its runner.
  const goesOn = isFinished ? isStillJudged(release, canaries) : runner.exists;
  if (release.attempted === 'later' || (gate.attempted === 'later' && !goesOn)) {
    const revision = textAt((release.attempted === 'later' ? release : gate).live, 'status', 'lastAttemptedRevision');
    return { state: 'superseded', detail: `${revision} changed the chart before this release was seen to pass.` };
  }
  return progressOf(observed);
}

function isStillJudged(release: Applying, canaries: readonly PartStatus[]): boolean {
  return release.attempted === 'current' && (release.ready === 'Unknown' || (release.hasPassed && canaries.length > 0));
}

function failureIn({ chart, gate, release, runner, parts }: Observed): Verdict | undefined {
  const ofRelease = fluxFailure(release, chart);
  // The runner passes on a failed apply, and goes on waiting for Flux's next try.
  if (runner?.failure) return ofRelease?.mayRecover ? { ...runner.failure, mayRecover: true } : runner.failure;
  const failed = parts.find(({ state }) => state === 'failed');
  if (failed) return { state: 'failed', detail: `${failed.name}: ${failed.detail}` };
  return fluxFailure(gate, chart) ?? ofRelease;
}

function hasFluxFailed({ attempted, ready, reason }: Applying): boolean {
  return attempted === 'current' && ready === 'False' && reason !== 'DependencyNotReady';
}

function fluxFailure(kustomization: Applying, { jobs }: Observed['chart']): Verdict | undefined {
  if (!hasFluxFailed(kustomization)) return undefined;
  const { name, reason, message } = kustomization;
  const detail = `Kustomization ${name}: ${message}`;
  if (reason === 'BuildFailed') return { state: 'failed', detail };
  if (reason !== 'HealthCheckFailed') return { state: 'failed', detail, mayRecover: true };
  // A Canary may show an earlier release's failure. Under 0.1.0, what is named after a runner fails while that works.
  const hasFailedObject = [...message.matchAll(/(\w+)\/(?:\S+\/)?(\S+) status: 'Failed'/g)].some(
    ([, kind, object]) =>
      kind === 'Job' || (kind !== 'Canary' && !jobs.some(({ job }) => job.metadata.name === object)),
  );
  return hasFailedObject ? { state: 'failed', detail } : undefined;
}

function progressOf(observed: Observed): Verdict {
  const { gate, release, parts } = observed;
  const absent = [gate, release].find(({ live }) => !live);
  if (absent) return { state: 'pending', detail: `The cluster has no Kustomization ${absent.name}.` };

  const active = (['paused', 'running'] as const).find((one) => parts.some(({ state }) => state === one));
  const suspended = [gate, release].find(({ live }) => at(live, 'spec', 'suspend') === true);
  if (suspended) {
    const { name, live } = suspended;
    const resume = `flux resume kustomization ${name} -n ${live?.metadata.namespace}`;
    return { state: active ? 'paused' : 'pending', detail: `The Kustomization ${name} is suspended: run '${resume}'.` };
  }
  const awaited = release.isApplied ? undefined : dependencyOf(observed);
  if (awaited) return { state: active ?? 'pending', detail: awaited };
  return active ? { state: active, detail: '' } : nextStep(observed);
}

/** Flux names the first dependency that is not ready. A release that waits for its own gate is no news. */
function dependencyOf({ chart, gate, release }: Observed): string | undefined {
  const own = `${gate.live?.metadata.namespace}/${gate.name}`;
  for (const { reason, message } of [gate, release]) {
    const [, key] = /dependency '([^']+)'/.exec(message) ?? [];
    if (reason !== 'DependencyNotReady' || key === own) continue;
    if (key === undefined) return `It waits for a dependency: ${message}`;
    const upstream = chart.upstream.get(key);
    const what = upstream === undefined ? `the Kustomization ${key}` : `the chart ${upstream}`;
    return `It waits for ${what}${message.includes('not found') ? ', which is not in the cluster' : ''}.`;
  }
  return undefined;
}

function nextStep({ gate, release, runner }: Observed): Verdict {
  const running = (detail: string): Verdict => ({ state: 'running', detail });
  if (gate.attempted !== 'current' && release.attempted !== 'current') {
    const revision = textAt(gate.live, 'status', 'lastAttemptedRevision');
    const seen = revision
      ? `Flux is at ${revision.replace(/(:[0-9a-f]{8})[0-9a-f]+$/, '$1')}`
      : 'Flux has applied nothing';
    return { state: 'pending', detail: `${seen}, which is not known to include this checkout.` };
  }
  if (runner && runner.gate !== 'done') {
    if (runner.exists || !gate.hasPassed) return running('The gate is running.');
    const reconcile = `flux reconcile kustomization ${gate.name} -n ${gate.live?.metadata.namespace}`;
    return { state: 'pending', detail: `The Job ${runner.name} is gone. To create it again now, run '${reconcile}'.` };
  }
  if (release.attempted !== 'current') {
    const isOpen = runner !== undefined || gate.hasPassed;
    return running(isOpen ? 'The gate has passed, and Flux applies the release next.' : 'Flux is applying the gate.');
  }
  if (runner && release.hasPassed) return running('The runner is waiting for the release to be healthy.');
  const [, late] = /timeout waiting for: \[(.*)\]/s.exec(release.message) ?? [];
  if (late) return running(`Flux is waiting for ${late}.`);
  return running(
    release.isApplied ? 'Flux is waiting for the release to be healthy.' : 'Flux is applying the release.',
  );
}
