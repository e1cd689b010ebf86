import { differences } from '../../base/differences';
import { numberAt, textAt } from '../../base/json';
import { minorOf } from '../../base/versions';
import { isDeleted, runnersOf } from '../../diff/commits';
import { describe, type KubeObject } from '../../kube/object';
import { KNATIVE_CONFIGURATION, KNATIVE_ROUTE, OPERATOR_EVENTING, OPERATOR_SERVING } from '../../systems/knative/names';
import { storedRevision } from '../../systems/knative/stored-revision';
import type { Rule } from '../core/rule';
import { TEMPLATE_METADATA, TEMPLATED, targetsOf } from '../knative/serving';
import { twoCommits, updateRule } from './history-rule';

const NAME = [...TEMPLATE_METADATA, 'name'];

const nameKept = updateRule(
  {
    id: 'history/revision-name-kept',
    severity: 'error',
    summary: "A Knative template changes while its revision's name stays.",
    types: TEMPLATED,
  },
  function* (object, before, { cluster }) {
    const name = textAt(object, ...NAME);
    // A substituted name can change with no change here.
    if (!name || name !== textAt(before, ...NAME) || name.includes('${')) return;
    const [change] = differences(storedRevision(before, cluster.knative), storedRevision(object, cluster.knative), [
      'spec',
      'template',
    ]);
    if (!change) return;
    yield {
      field: NAME,
      message: `The template changed (${change.label}), but its revision name '${name}' did not. Knative refuses that.`,
      fix: 'Give the revision a new name, or leave it unnamed.',
    };
  },
);

const nameReused = updateRule(
  {
    id: 'history/revision-name-reused',
    severity: 'warning',
    summary: 'A Knative template reuses the name of an older revision.',
    types: TEMPLATED,
  },
  function* (object, before) {
    const name = textAt(object, ...NAME);
    if (!name || name === textAt(before, ...NAME)) return;
    if (!targetsOf(before).some(([target]) => textAt(target, 'revisionName') === name)) return;
    yield {
      field: NAME,
      message: `The revision '${name}' exists already. Unless this template is exactly the one that made it, Knative reports RevisionNameTaken and changes no traffic.`,
      fix: `Give the template a new name. To go back to '${name}', change only the traffic.`,
    };
  },
);

const prunedWhileServing = updateRule(
  {
    id: 'history/configuration-pruned-while-serving',
    severity: 'error',
    summary:
      'One commit removes both a Configuration and its traffic, so Flux deletes it while it still gets requests.',
    types: [KNATIVE_ROUTE],
  },
  function* (route, before, context) {
    const { base } = context;
    const { namespace } = route.metadata;
    for (const [target] of targetsOf(before)) {
      const revision = textAt(target, 'revisionName');
      const configuration = revision
        ? base.index.inNamespace(KNATIVE_CONFIGURATION, namespace).find((one) => textAt(one, ...NAME) === revision)
        : base.index.get(KNATIVE_CONFIGURATION, namespace, textAt(target, 'configurationName') ?? '');
      const percent = numberAt(target, 'percent');
      if (!percent || !configuration || !isDeleted(configuration, base, context)) continue;
      yield {
        field: ['spec', 'traffic'],
        message: `${describe(configuration)} serves ${percent}% and is removed. Its revision is deleted at once, and requests fail until the new split is served.`,
        fix: twoCommits(
          "change the traffic and keep the Configuration (in a KnativeRoute, under 'drained')",
          'remove it',
        ),
      };
    }
  },
);

/** Counts minors across the one step between majors, from 0.26 to 1.0. */
function ordinalOf(component: KubeObject): number {
  const [major, minor = 0] =
    minorOf(textAt(component, 'spec', 'version'))
      ?.split('.')
      .map(Number) ?? [];
  return major === 0 ? minor - 27 : major === 1 ? minor : Number.NaN;
}

const skipsMinors = updateRule(
  {
    id: 'history/knative-skips-minors',
    severity: 'error',
    summary: "Knative's version moves by more than one minor.",
    types: [OPERATOR_SERVING, OPERATOR_EVENTING],
  },
  function* (component, before, context) {
    const [from, to] = [ordinalOf(before), ordinalOf(component)];
    if (!(Math.abs(to - from) > 1)) return;
    const { name, namespace } = component.metadata;
    const isWalked = runnersOf(context)
      .flatMap(({ plan }) => plan.steps.flatMap((step) => (step.type === 'knative' ? step.components : [])))
      .some((ref) => ref.kind === component.kind && ref.namespace === namespace && ref.name === name);
    if (isWalked) return;

    const minorAt = (ordinal: number): string => (ordinal < 0 ? `0.${ordinal + 27}` : `1.${ordinal}`);
    const between = Array.from({ length: Math.min(Math.abs(to - from) - 1, 50) }, (_, hop) =>
      minorAt(from + Math.sign(to - from) * (hop + 1)),
    );
    yield {
      field: ['spec', 'version'],
      message: `The Operator moves one minor at a time. From ${minorAt(from)} it refuses ${minorAt(to)}, and stops applying any other setting too.`,
      fix: `Go through ${between.join(', ').replace(/, (?=[^,]*$)/, ' and ')}, a commit for each, or use KnativeUpgrade, which does that for you.`,
    };
  },
);

export const knativeRules: readonly Rule[] = [nameKept, nameReused, prunedWhileServing, skipsMinors];
