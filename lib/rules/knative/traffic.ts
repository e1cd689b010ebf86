import type { Fault } from '../../base/fault';
import { at, type Json, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { isDns1035Label, isQualifiedName, toKebabCase } from '../../base/names';
import { typeOf } from '../../kube/object';
import { KNATIVE_SERVICE } from '../../systems/knative/names';
import type { Rule } from '../core/rule';
import { ROUTED, servingRule, TRAFFIC, targetsOf } from './serving';

const isPercent = (value: Json): value is number =>
  typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= 100;

const trafficTotal = servingRule({
  id: 'knative/traffic-total',
  severity: 'error',
  summary: 'The shares of a traffic block do not total 100.',
  types: ROUTED,
  *check(object) {
    const shares = targetsOf(object).map(([target]) => at(target, 'percent') ?? 0);
    if ((shares.length === 0 && typeOf(object) === KNATIVE_SERVICE) || !shares.every(isPercent)) return;
    const total = shares.reduce((sum, share) => sum + share, 0);
    if (total === 100) return;
    yield {
      field: TRAFFIC,
      message: `The traffic totals ${total} percent${shares.length > 1 ? ` (${shares.join(' + ')})` : ''}, so Knative refuses it.`,
      fix: "Change the shares to total 100. A target with no 'percent' counts as 0.",
    };
  },
});

const invalidPercent = servingRule({
  id: 'knative/invalid-percent',
  severity: 'error',
  summary: 'A share is not a whole number from 0 to 100.',
  types: ROUTED,
  *check(object) {
    for (const [target, path] of targetsOf(object)) {
      const percent = at(target, 'percent') ?? 0;
      if (isPercent(percent)) continue;
      yield {
        field: [...path, 'percent'],
        message: `Knative refuses ${stringifyJson(percent)} as a share.`,
        fix: 'Give a whole number from 0 to 100, without quotes.',
      };
    }
  },
});

const invalidTag = servingRule({
  id: 'knative/invalid-tag',
  severity: 'error',
  summary: 'A tag is not a DNS label that starts with a letter.',
  types: ROUTED,
  *check(object) {
    for (const [target, path] of targetsOf(object)) {
      const tag = at(target, 'tag') ?? '';
      if (tag === '' || (typeof tag === 'string' && isDns1035Label(tag))) continue;
      const shown = typeof tag === 'string' ? tag : stringifyJson(tag);
      const suggested = toKebabCase(shown).replace(/^\d/, 'v$&');
      const example = isDns1035Label(suggested) ? `, such as '${suggested}'` : '';
      yield {
        field: [...path, 'tag'],
        message: `A tag becomes part of a host name, so Knative refuses '${shown}'.`,
        fix: `Use lower-case letters, digits and '-', starting with a letter${example}.`,
      };
    }
  },
});

const duplicateTag = servingRule({
  id: 'knative/duplicate-tag',
  severity: 'error',
  summary: 'Two targets have the same tag.',
  types: ROUTED,
  *check(object) {
    const seen = new Set<string>();
    for (const [target, path] of targetsOf(object)) {
      const tag = textAt(target, 'tag');
      if (!tag) continue;
      if (seen.has(tag)) {
        const message = `The tag '${tag}' is used twice, so Knative refuses the traffic block.`;
        yield { field: [...path, 'tag'], message, fix: 'Give each target a tag of its own, or none.' };
      }
      seen.add(tag);
    }
  },
});

const invalidTarget = servingRule({
  id: 'knative/invalid-target',
  severity: 'error',
  summary: 'A traffic target names no revision, or names one in two ways.',
  types: ROUTED,
  *check(object) {
    for (const [target, path] of targetsOf(object)) {
      for (const fault of targetFaults(target, typeOf(object) === KNATIVE_SERVICE)) {
        yield { ...fault, field: [...path, ...fault.field] };
      }
    }
  },
});

function* targetFaults(target: Json, inService: boolean): Iterable<Fault> {
  const [revision, configuration] = [textAt(target, 'revisionName'), textAt(target, 'configurationName')];
  const latest = at(target, 'latestRevision');
  if (latest === true && revision) {
    const message = `This target is both the latest revision and '${revision}', so Knative refuses it.`;
    yield { field: ['latestRevision'], message, fix: "Remove 'latestRevision', or the name of the revision." };
  } else if (latest === false && !revision) {
    const message = 'This target is not the latest revision, and names no other.';
    yield { field: ['latestRevision'], message, fix: "Name a revision, or remove 'latestRevision'." };
  }

  if (inService && configuration) {
    const fix = "Remove 'configurationName'. To split among Configurations, use a Route, as KnativeRoute does.";
    yield { field: ['configurationName'], message: 'A Service can route only to its own Configuration.', fix };
  } else if (!inService && Boolean(revision) === Boolean(configuration)) {
    const message = `This target of a Route names ${revision ? 'both a revision and' : 'neither a revision nor'} a Configuration.`;
    yield { field: [], message, fix: "Give exactly one of 'revisionName' and 'configurationName'." };
  }

  if (revision && !isQualifiedName(revision)) {
    const fix = "Give the name of a revision: at most 63 lower-case letters, digits and '-'.";
    yield { field: ['revisionName'], message: `No revision can be called '${revision}'.`, fix };
  }
  if (at(target, 'url')) {
    yield {
      field: ['url'],
      message: 'Knative writes the URL of a tag to the status, and refuses it here.',
      fix: "Remove 'url'.",
    };
  }
}

const repeatedTarget = servingRule({
  id: 'knative/repeated-target',
  severity: 'error',
  summary: 'A Service lists one revision twice with no tag, and so never becomes ready.',
  types: [KNATIVE_SERVICE],
  *check(service) {
    const seen = new Set<string>();
    for (const [target, path] of targetsOf(service)) {
      if (at(target, 'tag') || at(target, 'configurationName')) continue;
      const revision = textAt(target, 'revisionName') || 'the latest revision';
      if (seen.has(revision)) {
        yield {
          field: path,
          message: `Knative merges the two targets for ${revision}, and then waits for ever for the status to match the spec.`,
          fix: 'Add the shares up in one target, or give one of them a tag.',
        };
      }
      seen.add(revision);
    }
  },
});

export const trafficRules: readonly Rule[] = [
  trafficTotal,
  invalidPercent,
  invalidTag,
  duplicateTag,
  invalidTarget,
  repeatedTarget,
];
