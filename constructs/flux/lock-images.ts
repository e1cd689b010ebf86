import { ApiObject, JsonPatch } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { jsonPointer, toText } from '../../lib/base/json';
import { text } from '../../lib/base/schema';
import { suggest } from '../../lib/base/suggest';
import { parseImage } from '../../lib/kube/image';
import { type ImageSite, imageSites, versionAt } from '../../lib/kube/image-sites';
import { isEncrypted } from '../../lib/kube/transform';
import type { LockedImage } from '../../lib/lock';
import { versionText } from '../../lib/synth/images/pins';
import { checkProps, report } from '../core/check';
import { render } from '../core/collect';
import { defineNote, notesOn } from '../core/notes';
import { SynthError, type SynthFinding } from '../core/synth-error';

/** On an `ApiObject`: the versions that `lockImages` has taken off its images. */
const WRITTEN = defineNote<readonly (readonly [repository: string, version: LockedImage])[]>('writtenImages');

/** On a construct: the calls of `lockImages`. `prop` is the name under which the user gave `repositories`. */
const REQUESTS = defineNote<readonly { repositories?: readonly string[]; prop: string }[]>('lockImages');

const schema = z.object({ repositories: z.array(text).optional() });

/**
 * Puts the images of a construct under the lock, so that `rollouts set-image`, an `ImageAutomation` or a pipeline
 * sets their tags. The first synth copies each tag that is written here to the lock. From then on only the lock counts.
 *
 * It also applies to objects that you add to the construct later. An image with a digest and no tag stays as it is.
 *
 * @param scope a chart, or any construct that declares objects
 * @param repositories the images to lock, without their tags. By default, all of them
 */
export function lockImages(scope: IConstruct, repositories?: readonly string[]): void {
  if (!Construct.isConstruct(scope)) {
    const [message, fix] = ['lockImages needs a construct.', 'Give a chart, or the construct of a workload.'];
    throw new SynthError([{ rule: 'props/invalid', severity: 'error', path: '', prop: 'scope', message, fix }]);
  }
  if (checkProps(scope, schema, { repositories })) requestLock(scope, repositories, 'repositories');
}

/**
 * The work waits for the synth, so that a Job that is declared later gets the same tag as its workload. A plain App
 * reads no lock, and so keeps the tags.
 *
 * @internal
 */
export function requestLock(scope: IConstruct, repositories: readonly string[] | undefined, prop: string): void {
  REQUESTS.set(scope, [...(REQUESTS.get(scope) ?? []), { repositories, prop }]);
}

/** @internal */
export function takeOffLockedVersions(constructs: readonly IConstruct[]): void {
  for (const scope of constructs)
    for (const { repositories, prop } of REQUESTS.get(scope) ?? []) takeOffVersions(scope, repositories, prop);
}

function takeOffVersions(scope: IConstruct, repositories: readonly string[] | undefined, prop: string): void {
  const found = new Set<string>();
  let isComplete = true;
  for (const source of scope.node.findAll()) {
    if (notesOn(source).refused) isComplete = false;
    if (!ApiObject.isApiObject(source)) continue;
    const rendered = render(source);
    if (!('object' in rendered)) isComplete = false;
    else if (!isEncrypted(rendered.object)) {
      for (const site of imageSites(rendered.object)) {
        const { repository } = site;
        const version = versionAt(site);
        if (version || !site.hasVersion) found.add(repository);
        if (!version || repositories?.includes(repository) === false) continue;
        source.addJsonPatch(...withoutVersion(site));
        WRITTEN.set(source, [...(WRITTEN.get(source) ?? []), [repository, version]]);
      }
    }
  }

  for (const repository of isComplete ? (repositories ?? []) : []) {
    if (found.has(repository)) continue;
    const meant = suggest(parseImage(repository)?.repository ?? repository, found);
    report(scope, {
      rule: 'images/not-found',
      prop,
      value: repository,
      message: `No object here has an image of the repository '${repository}' that can be locked.`,
      fix: meant
        ? `Did you mean '${meant}'?`
        : `Give a repository without its tag. An image with only a digest, or with a variable, cannot be locked. These can: ${[...found].slice(0, 20).join(', ') || 'none'}.`,
    });
  }
}

function withoutVersion({ field, holder, tagKey }: ImageSite): JsonPatch[] {
  const name = toText(holder[String(field.at(-1))]);
  const separate = tagKey ? [tagKey, 'digest'].filter((key) => key in holder) : [];
  return [
    JsonPatch.replace(jsonPointer(field), parseImage(name)?.repository ?? name),
    ...separate.map((key) => JsonPatch.replace(jsonPointer(field.with(-1, key)), '')),
  ];
}

/**
 * The version with which each repository starts in the lock.
 *
 * @internal
 */
export function initialImages(constructs: readonly IConstruct[]): {
  images: Map<string, LockedImage>;
  findings: SynthFinding[];
} {
  const images = new Map<string, LockedImage>();
  const paths = new Map<string, string>();
  const findings: SynthFinding[] = [];
  for (const source of constructs) {
    for (const [repository, version] of WRITTEN.get(source) ?? []) {
      const { path } = (notesOn(source).author ?? source).node;
      const first = images.get(repository);
      if (!first) {
        images.set(repository, version);
        paths.set(repository, path);
      } else if (versionText(first) !== versionText(version)) {
        findings.push({
          rule: 'images/two-tags',
          severity: 'error',
          path,
          message: `${repository} is written with ${versionText(version)} here and with ${versionText(first)} in '${paths.get(repository)}'. The lock stores one tag for each repository.`,
          fix: "Leave the tag out in one of the two places. To keep both tags, give 'lockImages' a list without this repository.",
        });
      }
    }
  }
  return { images, findings };
}
