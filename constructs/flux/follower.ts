import { posix } from 'node:path';
import type { Lock } from '../../lib/lock';
import { LIVE_FOLDER } from '../../lib/protocol/output-layout';
import { followerPins, type Inheritance, inheritedImages } from '../../lib/synth/images/inherited';
import { type Pin, versionText } from '../../lib/synth/images/pins';
import { pipelineText } from '../../lib/synth/stored/pipeline';
import type { Cluster } from '../../lib/systems/cluster';
import type { SynthFinding } from '../core/synth-error';
import { millisOf } from '../core/values';
import type { FollowOptions } from './follow-options';

/** What an environment that follows others does differently at synth. */
export class Follower {
  readonly pins: ReadonlyMap<string, Pin>;
  private readonly inheritance: Inheritance;

  constructor(
    private readonly environment: string,
    private readonly options: FollowOptions,
    private readonly lock: Lock,
    locks: ReadonlyMap<string, Lock>,
  ) {
    this.inheritance = inheritedImages(locks, options.environments, [environment]);
    this.pins = followerPins(lock, this.inheritance.images, options.registry);
  }

  /** `used` holds the repositories whose images took a tag from the lock. */
  pipelineFile(cluster: Cluster, used: ReadonlySet<string>): string {
    const { environments: follows, soak, approval = false, timeZone, windows, freezes } = this.options;
    const taken = [...this.inheritance.images].filter(([repository]) => used.has(repository));
    const images = new Map(taken.map(([repository, image]) => [repository, versionText(image)]));
    const { environment } = this;
    const soakMs = soak ? millisOf(soak) : 0;
    return pipelineText({ environment, follows, soakMs, approval, timeZone, windows, freezes, cluster, images });
  }

  *findings(used: ReadonlySet<string>): Iterable<SynthFinding> {
    for (const [repository, second] of this.inheritance.conflicts) {
      const first = this.inheritance.images.get(repository);
      if (!first || !used.has(repository) || this.lock.images.get(repository)?.hold) continue;
      yield {
        rule: 'pipeline/image-conflict',
        severity: 'error',
        path: '',
        prop: 'follows.environments',
        value: this.options.environments,
        message: `${repository} is at ${versionText(first)} in ${first.from} and at ${versionText(second)} in ${second.from}, so no version of it can pass in both.`,
        fix: `Give both the same tag with 'rollouts set-image', or let ${second.from} follow ${first.from}.`,
      };
    }
  }
}

/** Where `live/` is in the source, given where the output is. */
export function livePathOf(outputPath: string | undefined): string {
  return posix.join(posix.dirname(normalPath(outputPath)), LIVE_FOLDER);
}

/** Why an app cannot follow as its props say, if it cannot. */
export function followProblem(
  environment: string | undefined,
  { environments }: FollowOptions,
  outputPath: string | undefined,
): Pick<SynthFinding, 'prop' | 'value' | 'message' | 'fix'> | undefined {
  if (environment === undefined) {
    const message = 'Only an app with an environment can follow another.';
    return { prop: 'follows', message, fix: "Add a name, such as environment: 'production'." };
  }
  if (environments.includes(environment)) {
    const message = `The environment ${environment} cannot follow itself.`;
    return {
      prop: 'follows.environments',
      value: environments,
      message,
      fix: 'Name the environments that come before it.',
    };
  }
  if (!['.', LIVE_FOLDER].includes(posix.basename(normalPath(outputPath)))) return undefined;
  return {
    prop: 'flux.path',
    value: outputPath,
    message: `An environment that follows others is applied from the folder '${LIVE_FOLDER}' beside the output, and here there is no place for that.`,
    fix: "Put the output in a folder of the source with another name, such as 'dist'.",
  };
}

function normalPath(path = ''): string {
  return posix.normalize(path.replaceAll('\\', '/'));
}
