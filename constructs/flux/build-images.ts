import { posix } from 'node:path';
import type { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { ensureMap, textAt } from '../../lib/base/json';
import { PREFIX } from '../../lib/base/names';
import { suggest } from '../../lib/base/suggest';
import { imageSites, isContainerImage } from '../../lib/kube/image-sites';
import type { KubeObject } from '../../lib/kube/object';
import { IMAGES_FOLDER } from '../../lib/protocol/output-layout';
import { waiverKey } from '../../lib/rules/engine';
import type { Automated } from '../../lib/synth/images/automated';
import { addMetadata } from '../../lib/synth/tree/customize';
import { imagesKustomization } from '../../lib/synth/tree/kustomizations';
import { IMAGE_API } from '../../lib/systems/flux/names';
import type { Entry } from '../core/collect';
import { describeField, isRefused } from '../core/judge';
import { defineNote } from '../core/notes';
import type { SynthFinding } from '../core/synth-error';
import { durationText } from '../core/values';
import { isWaivedAt } from '../core/waive';
import type { Unit } from './assemble';
import { settingsOf } from './chart-layout';
import { type AppLayout, renderUngated } from './ungated';

/** On an `ImageAutomation` whose props are valid. */
export const AUTOMATION = defineNote<{
  readonly repository: string;
  readonly initialTag: string;
  readonly imageRepository: ApiObject;
  readonly imagePolicy: ApiObject;
}>('imageAutomation');

/** An `ImageAutomation`, rendered. */
export interface Automation extends Automated {
  readonly source: IConstruct;
  readonly entries: readonly Entry[];
}

/** On each ImagePolicy: the ImageUpdateAutomation that commits for it, which leaves all other markers alone. */
const UPDATED_BY = `${PREFIX}updated-by`;

const MESSAGE = 'Update images\n\n{{ range .Changed.Changes }}{{ .OldValue }} -> {{ .NewValue }}\n{{ end }}';

export function automationsIn(constructs: readonly IConstruct[]): {
  automations: Automation[];
  findings: SynthFinding[];
} {
  const byRepository = new Map<string, Automation>();
  const findings: SynthFinding[] = [];
  for (const source of constructs) {
    const declared = AUTOMATION.get(source);
    if (!declared) continue;
    const { imageRepository, imagePolicy, ...automation } = declared;
    const entries = [imageRepository, imagePolicy].flatMap((apiObject) => renderUngated(source, apiObject));
    const [, policy] = entries.map(({ object }) => object);
    const first = byRepository.get(automation.repository);
    if (first) {
      findings.push({
        rule: 'images/duplicate-automation',
        severity: 'error',
        path: source.node.path,
        prop: 'repository',
        value: automation.repository,
        message: `'${first.source.node.path}' follows this repository too, and the lock can store only one tag for it.`,
        fix: 'Keep one. It serves every chart of the app.',
      });
    } else if (policy) {
      byRepository.set(automation.repository, {
        ...automation,
        source,
        entries,
        policy: `${policy.metadata.namespace}:${policy.metadata.name}`,
        followsDigest: (textAt(policy, 'spec', 'digestReflectionPolicy') ?? 'Never') !== 'Never',
      });
    }
  }
  return { automations: [...byRepository.values()], findings };
}

/**
 * The automations' objects have a Kustomization of their own, so a cluster that lacks their CRDs stalls nothing else.
 */
export function imagesUnit(app: IConstruct, layout: AppLayout, automations: readonly Automation[]): Unit {
  const { environment, flux, imageUpdates: options = {} } = layout;
  const settings = settingsOf(flux, environment, IMAGES_FOLDER, `${flux.namePrefix ?? ''}image-automation`);
  const name = `${flux.namePrefix ?? ''}${environment ? `${environment}-` : ''}images`;
  const entries = automations.flatMap((automation) => automation.entries);
  const unit = { path: IMAGES_FOLDER, kustomization: { object: imagesKustomization(settings), source: app }, entries };
  addMetadata(unit.kustomization.object, flux);
  if (options === false) return unit;
  for (const { object } of entries) {
    if (object.kind === 'ImagePolicy') ensureMap(object, 'metadata', 'labels')[UPDATED_BY] = name;
  }

  const { branch, pushBranch, signingKeySecret: key } = options;
  const update: KubeObject = {
    apiVersion: IMAGE_API,
    kind: 'ImageUpdateAutomation',
    metadata: { name, namespace: settings.namespace },
    spec: {
      sourceRef: options.source ? { kind: 'GitRepository', ...options.source } : settings.sourceRef,
      interval: durationText(options.interval) ?? '10m',
      policySelector: { matchLabels: { [UPDATED_BY]: name } },
      update: { path: `./${posix.join(options.path?.replaceAll('\\', '/') ?? '').replace(/^\.(\/|$)/, '')}` },
      git: {
        checkout: branch === undefined ? undefined : { ref: { branch } },
        commit: {
          author: { ...(options.author ?? { name: 'fluxcdbot', email: 'fluxcdbot@users.noreply.github.com' }) },
          messageTemplate: options.messageTemplate ?? MESSAGE,
          signingKey: key === undefined ? undefined : { secretRef: { name: key } },
        },
        push: pushBranch === undefined ? undefined : { branch: pushBranch },
      },
    },
  };
  return { ...unit, entries: [...entries, { object: update, source: app }] };
}

/** Settings with which Flux could not commit, or would commit only a part. */
export function* updateFindings({ flux, imageUpdates = {} }: AppLayout): Iterable<SynthFinding> {
  if (imageUpdates === false) return;
  const problem = { rule: 'images/cannot-commit', severity: 'error', path: '' } as const;
  const { kind = 'GitRepository' } = flux.source ?? {};
  if (kind !== 'GitRepository' && !imageUpdates.source) {
    const message = `Flux commits new tags to a GitRepository, and the app's source is of the kind ${kind}.`;
    yield { ...problem, prop: 'imageUpdates.source', message, fix: 'Name the GitRepository that holds the lock.' };
  }
  const { path } = imageUpdates;
  const between = path && posix.relative(`/${path.replaceAll('\\', '/')}`, `/${flux.path?.replaceAll('\\', '/')}`);
  if (path && !imageUpdates.source && (!between || between.startsWith('..'))) {
    const message = `The lock is outside the output in '${flux.path}', and Flux has to find both in this folder.`;
    yield { ...problem, prop: 'imageUpdates.path', value: path, message, fix: 'Give the folder of cdk8s.yaml.' };
  }
}

/** Untagged images and unused automations. `used` holds the repositories that did get one. */
export function* imageFindings(
  entries: readonly Entry[],
  automations: readonly Automation[],
  used: ReadonlySet<string>,
): Iterable<SynthFinding> {
  const seen = new Set<string>();
  for (const { object, source } of entries) {
    for (const site of imageSites(object)) {
      const { repository, field } = site;
      seen.add(repository);
      if (site.hasVersion || !isContainerImage(site) || isRefused(source)) continue;
      if (object.metadata.annotations?.[waiverKey('images/untagged')]) continue;
      yield {
        rule: 'images/untagged',
        severity: 'warning',
        ...describeField(source, field),
        value: repository,
        message: "It has no tag and the lock has none for it, so each pod runs whatever 'latest' is when it starts.",
        fix: `Write a tag, add an ImageAutomation, or run 'rollouts set-image ${repository}:TAG'.`,
      };
    }
  }

  for (const { repository, source } of automations) {
    if (used.has(repository) || isWaivedAt(source, 'images/unused')) continue;
    const meant = [...seen].find((one) => one.endsWith(`/${repository}`) || repository.endsWith(`/${one}`));
    const other = meant ?? suggest(repository, seen);
    const advice = other ? `Did you mean '${other}'?` : 'Use it as an image, with no tag, or remove the automation.';
    yield {
      rule: 'images/unused',
      severity: 'warning',
      path: source.node.path,
      prop: 'repository',
      value: repository,
      message: 'No object has this image without a tag, so a new tag changes nothing in the cluster.',
      fix: seen.has(repository) ? 'Remove the tag where the image should follow the lock.' : advice,
    };
  }
}
