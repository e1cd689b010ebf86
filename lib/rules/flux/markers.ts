import { join, sep } from 'node:path';
import type { Fault } from '../../base/fault';
import { at, mapAt, textAt, toText } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { markerFor } from '../../lock/format';
import type { FileFacts, PlacedMarker } from '../../sources/file-facts';
import { FORCE, IMAGE_POLICY, IMAGE_UPDATE_AUTOMATION } from '../../systems/flux/names';
import { isForcedBy, isLeftAlone } from '../../systems/flux/policy';
import { KNATIVE_CONFIGURATION, KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule, RuleContext } from '../core/rule';

type Policy = NonNullable<PlacedMarker['policy']>;
type Problem = Omit<Fault, 'field'>;

/** A rule on each well-formed marker of an object. */
function markerRule(
  info: Omit<Rule, 'check'>,
  check: (marker: PlacedMarker, policy: Policy, object: KubeObject, context: RuleContext) => Problem | undefined,
): Rule {
  return {
    ...info,
    *check(object, context) {
      for (const marker of context.files?.markersOf(object) ?? []) {
        const problem = marker.policy && check(marker, marker.policy, object, context);
        if (problem) yield { field: marker.field, ...problem };
      }
    },
  };
}

const malformed: Rule = {
  id: 'flux/malformed-marker',
  severity: 'warning',
  summary: 'An image marker is not in the one form that Flux reads, so the image is never updated.',
  types: 'all',
  *check(object, { files }) {
    for (const { field, policy } of files?.markersOf(object) ?? []) {
      if (policy) continue;
      yield {
        field,
        message: 'Flux silently ignores this marker, so the value is never updated.',
        fix: `Write exactly #${markerFor('NAMESPACE:POLICY')}, with ':name', ':tag' or ':digest' added for a part.`,
      };
    }
  },
};

/** Whether an automation reads a file, as far as can be told. */
function reaches(automation: KubeObject, path: string, files: FileFacts | undefined): boolean {
  const root = files?.rootOf(automation);
  const folder = textAt(automation, 'spec', 'update', 'path') ?? '';
  return root === undefined || folder.includes('${') || `${path}${sep}`.startsWith(join(root, folder, sep));
}

function selects(automation: KubeObject, policy: KubeObject): boolean {
  const wanted = Object.entries(mapAt(automation, 'spec', 'policySelector', 'matchLabels') ?? {});
  return wanted.every(([key, value]) => at(policy, 'metadata', 'labels', key) === value);
}

const unserved = markerRule(
  {
    id: 'flux/marker-not-served',
    severity: 'warning',
    summary:
      "No image automation acts on a marker: its policy does not exist, or it is outside the automation's namespace or path.",
    types: 'all',
  },
  ({ path }, { namespace, name }, _, { index, files }) => {
    // A cluster with no automation may share its files with one that has.
    if (index.ofType(IMAGE_UPDATE_AUTOMATION).length === 0 || !files?.isComplete) return undefined;
    const policy = index.get(IMAGE_POLICY, namespace, name);
    const automations = index.inNamespace(IMAGE_UPDATE_AUTOMATION, namespace);
    const never = (cause: string, fix: string): Problem => ({
      message: `${cause}, so this value is never updated.`,
      fix,
    });
    if (!policy)
      return never(`There is no ImagePolicy ${namespace}/${name} here`, 'Correct the marker, or add the policy.');
    if (!automations.some((one) => selects(one, policy))) {
      const fix = "Put the policy in the namespace of an automation, and within its 'policySelector'.";
      return never(`No ImageUpdateAutomation selects the policy ${namespace}/${name}`, fix);
    }
    if (automations.some((one) => selects(one, policy) && reaches(one, path, files))) return undefined;
    return never("This file is outside the automation's 'update.path'", "Widen 'update.path', or move the file.");
  },
);

const markedPolicies = new WeakMap<object, Set<string>>();

function isMarked({ metadata }: KubeObject, { markers }: FileFacts): boolean {
  const names =
    markedPolicies.get(markers) ?? new Set(markers.map(({ policy }) => `${policy?.namespace}:${policy?.name}`));
  markedPolicies.set(markers, names);
  return names.has(`${metadata.namespace}:${metadata.name}`);
}

const policyWithoutMarker: Rule = {
  id: 'flux/policy-without-marker',
  severity: 'warning',
  summary: 'No marker names an ImagePolicy, so it updates nothing.',
  types: [IMAGE_POLICY],
  *check(policy, { index, files }) {
    const { namespace, name } = policy.metadata;
    const automations = index.inNamespace(IMAGE_UPDATE_AUTOMATION, namespace);
    if (!files || !namespace || isMarked(policy, files)) return;
    // An automation may write to another repository.
    if (automations.length === 0 || !automations.every((one) => files.rootOf(one))) return;
    // Teams keep a policy for each branch or environment, and point the marker at the one that they want.
    const imageOf = (one: KubeObject): string => toText(at(one, 'spec', 'imageRepositoryRef'));
    const isSpare = index
      .inNamespace(IMAGE_POLICY, namespace)
      .some((one) => isMarked(one, files) && imageOf(one) === imageOf(policy));
    yield {
      field: ['metadata', 'name'],
      severity: isSpare ? 'note' : undefined,
      message: 'No marker names this policy, so the image is never updated.',
      fix: `Put #${markerFor(`${namespace}:${name}`)} after the image. A generator may have dropped the comment.`,
    };
  },
};

const wrongPart = markerRule(
  {
    id: 'flux/marker-writes-wrong-part',
    severity: 'error',
    summary: 'A marker writes a tag over a whole image reference, or the reverse.',
    types: 'all',
  },
  ({ field }, { part }, object) => {
    const value = toText(at(object, ...field));
    const isWhole = /^[^@]*(\/|:[\w.-]+(@|$))/.test(value) && !value.startsWith('sha256:');
    const isContainer = field.at(-1) === 'image' && /ontainers$/.test(`${field.at(-3)}`);
    if (part === undefined && !isWhole && /tag$|^version$/i.test(`${field.at(-1)}`)) {
      const message = 'Flux replaces this tag with a whole image reference, which cannot be pulled.';
      return { message, fix: "Add ':tag' to the marker." };
    }
    if (part === undefined || !(isContainer || (part === 'tag' && isWhole))) return undefined;
    const message = `Flux replaces this whole reference with its ${part} alone, which is not the image to pull.`;
    return { message, fix: `Remove ':${part}' from the marker.` };
  },
);

const emptyDigest = markerRule(
  {
    id: 'flux/marker-without-digest',
    severity: 'error',
    summary: 'A `:digest` marker names a policy that reflects no digest, so Flux empties the value.',
    types: 'all',
  },
  (_, { namespace, name, part }, __, { index }) => {
    const policy = part === 'digest' && index.get(IMAGE_POLICY, namespace, name);
    if (!policy || (textAt(policy, 'spec', 'digestReflectionPolicy') ?? 'Never') !== 'Never') return undefined;
    return {
      message: `The policy '${name}' reflects no digest, so Flux commits an empty value here.`,
      fix: "Set its 'digestReflectionPolicy' to 'IfNotPresent'.",
    };
  },
);

const inJob = markerRule(
  {
    id: 'flux/marker-in-job',
    severity: 'error',
    summary: "An image update changes a Job's template, which is immutable.",
    types: ['batch/Job'],
  },
  ({ field }, _, job, { appliedBy }) => {
    const owner = appliedBy(job);
    if (field[1] !== 'template' || isForcedBy(job, owner) || isLeftAlone(job) || job.metadata.name.includes('${'))
      return undefined;
    return {
      // A Kustomization outside these files may set `force`.
      severity: owner ? 'error' : 'warning',
      message:
        "The next image update changes this Job's template, which is immutable. That blocks the whole Kustomization.",
      fix: `Use a ReleaseJob, or annotate the Job with '${FORCE}: enabled'.`,
    };
  },
);

const inNamedRevision = markerRule(
  {
    id: 'flux/marker-in-named-revision',
    severity: 'error',
    summary: 'An image update changes a Knative template but not its revision name, which Knative rejects.',
    types: [KNATIVE_SERVICE, KNATIVE_CONFIGURATION],
  },
  ({ field }, _, object) => {
    const name = textAt(object, 'spec', 'template', 'metadata', 'name');
    if (!name || field[1] !== 'template' || name.includes('${')) return undefined;
    return {
      message: `The next image update changes the template but not its name '${name}', so Knative refuses it.`,
      fix: "Remove the template's name, or derive it from the image with an ImageAutomation.",
    };
  },
);

export const markerRules: readonly Rule[] = [
  malformed,
  unserved,
  policyWithoutMarker,
  wrongPart,
  emptyDigest,
  inJob,
  inNamedRevision,
];
