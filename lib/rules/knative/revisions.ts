import { at, type FieldPath, formatPath, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { isDns1035Label, MAX_LABEL } from '../../base/names';
import { describe, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { versionOf } from '../../protocol/conditions';
import { missingDefaults } from '../../systems/knative/container-defaults';
import { KNATIVE_CONFIGURATION, KNATIVE_ROUTE, KNATIVE_SERVICE, TAG_OF } from '../../systems/knative/names';
import { isAtLeast } from '../../systems/knative/version';
import type { Rule } from '../core/rule';
import { POD, ROUTED, servingRule, TEMPLATE_METADATA, TEMPLATED, targetsOf } from './serving';

const NAME = [...TEMPLATE_METADATA, 'name'];
const NUMBERED = /-\d{5}$/;

/** The Service or Configuration whose template makes a revision, by `namespace/revision`. */
function revisionMakers(index: ObjectIndex): Map<string, KubeObject> {
  const makers = TEMPLATED.flatMap((type) => index.ofType(type)).filter((object) => textAt(object, ...NAME));
  return new Map(makers.map((object) => [`${object.metadata.namespace}/${textAt(object, ...NAME)}`, object]));
}

interface Pin {
  readonly revision: string;
  readonly field: FieldPath;
  readonly maker?: KubeObject;
}

function* pinsOf(object: KubeObject, index: ObjectIndex): Iterable<Pin> {
  for (const [target, path] of targetsOf(object)) {
    const revision = textAt(target, 'revisionName');
    if (!revision) continue;
    const isOwn = revision === textAt(object, ...NAME);
    const maker = isOwn ? object : index.derive(revisionMakers).get(`${object.metadata.namespace}/${revision}`);
    yield { revision, field: [...path, 'revisionName'], maker };
  }
}

const invalidRevisionName = servingRule({
  id: 'knative/invalid-revision-name',
  severity: 'error',
  summary: "A template's name is not a DNS label that starts with the name of its owner.",
  types: TEMPLATED,
  *check(object) {
    const name = textAt(object, ...NAME);
    const prefix = `${object.metadata.name}-`;
    if (!name) return;
    if (!name.startsWith(prefix)) {
      const message = `Knative refuses the revision name '${name}', which does not start with '${prefix}'.`;
      yield {
        field: NAME,
        message,
        fix: `Start it with '${prefix}'. kustomize does not add its name prefix or suffix to this field.`,
      };
    } else if (!isDns1035Label(name) && isDns1035Label(object.metadata.name)) {
      const fix = `Use at most ${MAX_LABEL} lower-case letters, digits and '-' in all, such as '${prefix}v1-2'.`;
      yield { field: NAME, message: `Knative refuses '${name}' as the name of a revision.`, fix };
    }
  },
});

const lacksDefaults = servingRule({
  id: 'knative/named-revision-lacks-defaults',
  severity: 'error',
  summary: "A named revision leaves out Knative's container defaults, so each server-side apply after the first fails.",
  types: TEMPLATED,
  *check(object, { cluster }) {
    const missing = textAt(object, ...NAME) ? missingDefaults(at(object, ...POD), cluster.knative) : [];
    if (missing.length === 0) return;
    const lines = missing.map(([field, value]) => `${formatPath(field)}: ${stringifyJson(value)}`);
    yield {
      field: NAME,
      message:
        'Knative fills in container defaults only when a revision name is new. Each later server-side apply, as by ' +
        'Flux, removes them again, and is refused as a change without a name change.',
      fix: `Write out ${lines.join(', ')}; or leave the revision unnamed.`,
    };
  },
});

const KEEP_IN_GIT = 'Keep every version in Git as Configurations and a Route, as KnativeRoute does';

/** Under a rollout a revision can have no name. */
function fixUnderRollout(object: KubeObject): string | undefined {
  if (at(object, 'metadata', 'annotations', TAG_OF))
    return 'Give each cluster its own number, and remove the tag before a rebuild.';
  return (
    versionOf(object) && "Move the tag to the rollout's 'tags.fixed', where a missing revision stops only that tag."
  );
}

const revisionNotInGit = servingRule({
  id: 'knative/revision-not-in-git',
  severity: 'warning',
  summary:
    'Traffic names a revision that the repository does not create, so a rebuilt cluster serves no traffic at all.',
  types: ROUTED,
  *check(object, { index }) {
    for (const { revision, field, maker } of pinsOf(object, index)) {
      if (maker || NUMBERED.test(revision)) continue;
      yield {
        field,
        message:
          `Nothing here creates the revision '${revision}'. A cluster that does not have it yet, such as a rebuilt ` +
          'one, serves no traffic at all, even if its share is 0.',
        fix: `${KEEP_IN_GIT}, or remove this target once the release is done.`,
      };
    }
  },
});

const numberedRevision = servingRule({
  id: 'knative/numbered-revision',
  severity: 'warning',
  summary: 'Traffic names a revision by the number that Knative gave it, which differs from cluster to cluster.',
  types: ROUTED,
  *check(object, { index }) {
    for (const { revision, field, maker } of pinsOf(object, index)) {
      if (maker || !NUMBERED.test(revision)) continue;
      yield {
        field,
        message:
          `Each cluster numbers its own revisions. In another or a rebuilt one, '${revision}' is different code, or ` +
          `is missing and stops ${at(object, 'metadata', 'annotations', TAG_OF) ? 'this tag' : 'all traffic'}.`,
        fix: fixUnderRollout(object) ?? `${KEEP_IN_GIT}, or give the revisions names.`,
      };
    }
  },
});

const revisionNotOwned = servingRule({
  id: 'knative/revision-not-owned',
  severity: 'error',
  summary: "A Service routes to another object's revision, which Knative has rejected since 1.21.",
  types: [KNATIVE_SERVICE],
  *check(service, { index, cluster }) {
    const applies = isAtLeast(cluster.knative?.version, 21);
    if (applies === false) return;
    // Knative cuts a long name short to fit a hash of 32 digits and a suffix.
    const { name } = service.metadata;
    const prefix = name.length > MAX_LABEL - 6 ? name.slice(0, MAX_LABEL - 38) : `${name}-`;
    for (const { revision, field, maker } of pinsOf(service, index)) {
      if (maker ? identityOf(maker) === identityOf(service) : revision.startsWith(prefix)) continue;
      yield {
        field,
        severity: applies ? 'error' : 'warning',
        message: `'${revision}' belongs to ${maker ? describe(maker) : 'another object'}. Since Knative 1.21, a Service that routes to it is never ready.`,
        fix: 'Split among several Configurations with a Route, as KnativeRoute does.',
      };
    }
  },
});

const configurationNotInGit = servingRule({
  id: 'knative/configuration-not-in-git',
  severity: 'warning',
  summary: 'A Route names a Configuration that the repository does not create.',
  types: [KNATIVE_ROUTE],
  *check(route, { index }) {
    for (const [target, path] of targetsOf(route)) {
      const name = textAt(target, 'configurationName');
      if (
        !name ||
        [KNATIVE_CONFIGURATION, KNATIVE_SERVICE].some((type) => index.get(type, route.metadata.namespace, name))
      )
        continue;
      yield {
        field: [...path, 'configurationName'],
        message: `Nothing here creates the Configuration '${name}'. While it is missing, no part of this split takes effect.`,
        fix: 'Declare it beside the Route, or remove this target.',
      };
    }
  },
});

export const revisionRules: readonly Rule[] = [
  invalidRevisionName,
  lacksDefaults,
  revisionNotInGit,
  numberedRevision,
  revisionNotOwned,
  configurationNotInGit,
];
