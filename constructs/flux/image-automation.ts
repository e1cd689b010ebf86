import type { ApiObject, Duration } from 'cdk8s';
import { Construct } from 'constructs';
import * as z from 'zod';
import { objectName, strict, text } from '../../lib/base/schema';
import { parseImage } from '../../lib/kube/image';
import { patternFault } from '../../lib/systems/flux/image-policy';
import { IMAGE_API } from '../../lib/systems/flux/names';
import { checkProps, report } from '../core/check';
import { checkFluxVersion } from '../core/flux-version';
import { note } from '../core/notes';
import { durationText, positiveSeconds } from '../core/values';
import { AUTOMATION } from './build-images';
import { checkApp, declareUngated } from './ungated';

/** How Flux picks the newest tag. With `'asc'` the highest tag is the newest, and with `'desc'` the lowest. */
export type ImagePolicy =
  | {
      /** The highest version in a range, such as `'1.x'` or `'>=1.2.0 <2.0.0'`. */
      readonly semver: string;
    }
  | {
      /**
       * Sorts the tags as numbers. A single tag that is not a number makes the policy fail, so also give `filterTags`.
       */
      readonly numerical: 'asc' | 'desc';
    }
  | { readonly alphabetical: 'asc' | 'desc' };

/** Limits the tags that an image policy looks at. */
export interface TagFilter {
  /** Only tags that match this RE2 expression count. It is not anchored. */
  readonly pattern: string;

  /**
   * The part of the tag to sort by, written with the pattern's groups, such as `'$ts'`.
   *
   * @default - the whole tag
   */
  readonly extract?: string;
}

export interface ImageAutomationProps {
  /** The image with no tag, written exactly as in the app's objects, such as `'ghcr.io/acme/web'`. */
  readonly repository: string;

  /** The first tag. The first synth writes it to the lock, and changing it afterwards has no effect. */
  readonly initialTag: string;

  /** How Flux picks one tag among those in the registry. */
  readonly policy: ImagePolicy;

  /**
   * The name of the ImageRepository and the ImagePolicy. It has to differ between environments.
   *
   * @default - the app's `namePrefix`, its environment and the construct's path
   */
  readonly name?: string;

  /**
   * Limits the tags that the policy looks at.
   *
   * @default - every tag counts
   */
  readonly filterTags?: TagFilter;

  /**
   * Pins the digest beside the tag. `'IfNotPresent'` looks it up once for each tag, and `'Always'` follows a tag that
   * moves, such as `latest`.
   *
   * @default 'Never'
   */
  readonly digestReflectionPolicy?: 'Never' | 'IfNotPresent' | 'Always';

  /**
   * How often Flux scans the registry.
   *
   * @default Duration.minutes(5)
   */
  readonly interval?: Duration;

  /**
   * The pull secret for the scan. It has to be in the namespace of the Kustomizations.
   *
   * @default - none
   */
  readonly secret?: string;

  /**
   * A ServiceAccount in that namespace, whose pull secrets or cloud identity the scan uses.
   *
   * @default - none
   */
  readonly serviceAccount?: string;

  /**
   * The cloud provider whose identity Flux uses to log in to the registry.
   *
   * @default - none
   */
  readonly provider?: 'aws' | 'azure' | 'gcp';
}

const order = z.enum(['asc', 'desc']).optional();
const policySchema = strict<{ semver?: string; numerical?: string; alphabetical?: string }>({
  semver: text.optional(),
  numerical: order,
  alphabetical: order,
}).refine(
  (policy) => Object.values(policy).filter(Boolean).length === 1,
  "exactly one of 'semver', 'numerical' and 'alphabetical'",
);

const schema = strict<ImageAutomationProps>({
  repository: z
    .string()
    .refine((name) => parseImage(name)?.repository === name, "a repository with no tag, such as 'ghcr.io/acme/web'"),
  initialTag: z.string().refine((tag) => parseImage(`a:${tag}`)?.tag === tag, "a tag, such as '1.4.0'"),
  policy: policySchema as z.ZodType<ImagePolicy>,
  name: objectName.optional(),
  filterTags: strict<TagFilter>({ pattern: text, extract: text.optional() }).optional(),
  digestReflectionPolicy: z.enum(['Never', 'IfNotPresent', 'Always']).optional(),
  interval: positiveSeconds.optional(),
  secret: objectName.optional(),
  serviceAccount: objectName.optional(),
  provider: z.enum(['aws', 'azure', 'gcp']).optional(),
});

/**
 * Has Flux watch an image repository and commit each new tag. Write the image with no tag anywhere in the app, and it
 * gets its tag from the lock. The scope can be the app or any chart.
 */
export class ImageAutomation extends Construct {
  /** The ImageRepository, by which Flux scans the registry. */
  readonly imageRepository: ApiObject;

  /** The ImagePolicy, by which Flux picks the tag. */
  readonly imagePolicy: ApiObject;

  constructor(scope: Construct, id: string, props: ImageAutomationProps) {
    super(scope, id);
    const checks = [
      checkProps(this, schema, props),
      checkApp(this, 'An ImageAutomation keeps its tag in the lock'),
      checkFluxVersion(this, 'An ImageAutomation', 'images/unavailable'),
    ];
    const usable = checks.every(Boolean) ? props : undefined;

    const declare = (kind: string, spec: object | undefined): ApiObject =>
      declareUngated(this, { apiVersion: IMAGE_API, kind, spec }, usable?.name);
    this.imageRepository = declare('ImageRepository', usable && repositorySpec(usable));
    this.imagePolicy = declare('ImagePolicy', usable && policySpec(usable, this.imageRepository.name));
    if (!usable) return;

    const pattern = props.filterTags?.pattern;
    const problem = pattern && patternFault(pattern);
    if (problem) report(this, { rule: 'images/tag-filter', prop: 'filterTags.pattern', value: pattern, ...problem });
    note(this, { props: { spec: '', 'spec.image': 'repository' } });
    const { imageRepository, imagePolicy } = this;
    AUTOMATION.set(this, { repository: props.repository, initialTag: props.initialTag, imageRepository, imagePolicy });
  }
}

function intervalOf({ interval }: ImageAutomationProps): string {
  return durationText(interval) ?? '5m';
}

function repositorySpec(props: ImageAutomationProps): object {
  const { repository: image, provider, secret: name, serviceAccount: serviceAccountName } = props;
  return { image, interval: intervalOf(props), provider, secretRef: name && { name }, serviceAccountName };
}

function policySpec(props: ImageAutomationProps, name: string): object {
  const { filterTags, digestReflectionPolicy } = props;
  const choices = Object.entries(props.policy).filter(([, value]) => value !== undefined);
  return {
    imageRepositoryRef: { name },
    policy: Object.fromEntries(choices.map(([key, value]) => [key, { [key === 'semver' ? 'range' : 'order']: value }])),
    filterTags,
    digestReflectionPolicy,
    // The CRD demands an interval with 'Always', and refuses one otherwise.
    interval: digestReflectionPolicy === 'Always' ? intervalOf(props) : undefined,
  };
}
