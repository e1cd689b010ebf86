import { at, type FieldPath, listAt, mapAt, textAt, toText } from '../../base/json';
import { KNATIVE_OPERATOR_GROUP, KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import { describe, identity, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { containersOf, podTemplatePath } from '../../kube/pod-template';
import { ledgerRef, ROLE } from '../../protocol/conventions';
import { plannedJobs } from '../../protocol/planned-jobs';
import { waitsFor } from '../../systems/flux/kustomization';
import { hasPolicy, isLeftAlone, isPutBack } from '../../systems/flux/policy';
import { KNATIVE_ROUTE, KNATIVE_SERVICE, OPERATOR_EVENTING, OPERATOR_SERVING } from '../../systems/knative/names';
import { escapeRegex } from '../../systems/prometheus/promql';
import type { Rule, RuleContext } from '../core/rule';

const IN_SERVING = escapeRegex(`.${KNATIVE_SERVING_GROUP}`);
const IN_OPERATOR = escapeRegex(`.${KNATIVE_OPERATOR_GROUP}`);

/** The names by which kubectl knows each type. */
const TYPES: readonly (readonly [RegExp, string])[] = [
  [/^(deploy|deployments?)(\.apps)?$/, 'apps/Deployment'],
  [/^(sts|statefulsets?)(\.apps)?$/, 'apps/StatefulSet'],
  [/^(ds|daemonsets?)(\.apps)?$/, 'apps/DaemonSet'],
  [/^(cm|configmaps?)$/, 'core/ConfigMap'],
  [/^secrets?$/, 'core/Secret'],
  [/^(svc|services?)$/, 'core/Service'],
  [new RegExp(`^(ksvc|kservice|services?${IN_SERVING})$`), KNATIVE_SERVICE],
  [new RegExp(`^(rt|routes?)(${IN_SERVING})?$`), KNATIVE_ROUTE],
  [new RegExp(`^knativeservings?(${IN_OPERATOR})?$`), OPERATOR_SERVING],
  [new RegExp(`^knativeeventings?(${IN_OPERATOR})?$`), OPERATOR_EVENTING],
];

/** A command in a Job that changes an object which Flux applies. */
interface Write {
  readonly verb: string;
  readonly line: string;
  readonly target: KubeObject;
  readonly field: FieldPath;
}

/** The commands of a Job's containers, and of the ConfigMaps that it mounts. */
function* scriptsOf(job: KubeObject, index: ObjectIndex): Iterable<[script: string, field: FieldPath]> {
  const pod = [...(podTemplatePath(job) ?? []), 'spec'];
  for (const [container, path] of containersOf(at(job, ...pod))) {
    const program = /kubectl/.test(textAt(container, 'image') ?? '') ? ['kubectl'] : [];
    const words = [
      ...(at(container, 'command') ? listAt(container, 'command') : program),
      ...listAt(container, 'args'),
    ];
    yield [words.map(toText).join(' '), [...pod, ...path, at(container, 'args') ? 'args' : 'command']];
  }
  for (const [position, volume] of listAt(job, ...pod, 'volumes').entries()) {
    const config = index.get('core/ConfigMap', job.metadata.namespace, textAt(volume, 'configMap', 'name') ?? '');
    for (const text of Object.values(mapAt(config, 'data') ?? {})) yield [toText(text), [...pod, 'volumes', position]];
  }
}

function* writesOf(job: KubeObject, { index, appliedBy }: RuleContext): Iterable<Write> {
  if (['gate', 'finish'].includes(textAt(job, 'metadata', 'labels', ROLE) ?? '')) return;
  for (const [script, field] of scriptsOf(job, index)) {
    for (const [line] of script.replaceAll('\\\n', ' ').matchAll(/\b(?:kubectl|kn) [^\n;&|]*/g)) {
      const [, verb = '', kind = '', name = ''] =
        /\b(patch|annotate|label|scale|set \w+) +(?:(?:-n|--namespace)[ =]\S+ +)?([\w.]+)[ /]["']?([\w.-]+)/.exec(
          line,
        ) ??
        /^kn (service) (update) ([\w-]+)/.exec(line) ??
        [];
      const type = TYPES.find(([names]) => names.test(kind === 'update' ? 'ksvc' : kind.toLowerCase()))?.[1];
      const namespace = / (?:-n|--namespace)[ =]["']?([^\s"']+)/.exec(line)?.[1] ?? job.metadata.namespace;
      const target = type && index.get(type, namespace, name);
      if (target && appliedBy(target) && !isLeftAlone(target)) yield { verb, line, target, field };
    }
  }
}

/** The field that a command writes and Git declares too, as a JSON pointer. */
function conflictingField({ verb, line, target }: Write): string | undefined {
  const pointers = [
    ...['traffic', 'replicas'].filter((key) => at(target, 'spec', key) !== undefined).map((key) => `/spec/${key}`),
    ...Object.keys(mapAt(target, 'data') ?? {}).map((key) => `/data/${key}`),
  ];
  const words = new Set(verb === 'annotate' || verb === 'label' ? [] : line.split(/--|[^\w.-]+/).slice(4));
  return pointers.find((pointer) => words.has(pointer.slice(6)));
}

function isHeldBack(target: KubeObject, job: KubeObject, { index, appliedBy }: RuleContext): boolean {
  const [later, earlier] = [appliedBy(target), appliedBy(job)];
  return later !== undefined && earlier !== undefined && waitsFor(later, earlier, index);
}

const writesFieldInGit: Rule = {
  id: 'flux/job-writes-field-in-git',
  severity: 'warning',
  summary: 'A Job changes traffic, replicas or a ConfigMap key that is also in Git, so Flux undoes the change.',
  types: ['batch/Job', 'batch/CronJob'],
  *check(job, context) {
    for (const write of writesOf(job, context)) {
      const { target, field } = write;
      const pointer = conflictingField(write);
      if (!pointer || !isPutBack(target, pointer, context.appliedBy(target))) continue;
      if (pointer.startsWith('/spec') && isHeldBack(target, job, context)) continue;
      yield {
        field,
        message: `This writes ${pointer} of ${describe(target)}, which Git declares. Flux puts it back at each reconcile.`,
        fix: "Leave that field out of Git, or list it in the Kustomization's 'ignore'.",
      };
    }
  },
};

const withoutFieldManager: Rule = {
  id: 'flux/kubectl-without-field-manager',
  severity: 'warning',
  summary:
    "A Job changes an object that Flux applies using kubectl's default field manager, and Flux removes such changes.",
  types: ['batch/Job', 'batch/CronJob'],
  *check(job, context) {
    for (const write of writesOf(job, context)) {
      const { verb, line, target, field } = write;
      if (['scale', 'service'].includes(verb) || /--field-manager[ =](?!kubectl)|--subresource/.test(line)) continue;
      if (hasPolicy(target, 'ssa', 'merge') || conflictingField(write) || isHeldBack(target, job, context)) continue;
      yield {
        field,
        message: `Flux removes what 'kubectl ${verb}' has written to ${describe(target)} at its next reconcile.`,
        fix: "Pass '--field-manager' with a name that does not start with 'kubectl'.",
      };
    }
  },
};

function ledgers(index: ObjectIndex): Set<string> {
  const refs = [...index.derive(plannedJobs).values()].map(ledgerRef);
  return new Set(refs.map(({ namespace, name }) => identity('core/ConfigMap', namespace, name)));
}

const ledgerInGit: Rule = {
  id: 'flux/ledger-in-git',
  severity: 'error',
  summary: "Git declares the ConfigMap in which a chart's gate records its progress.",
  types: ['core/ConfigMap'],
  *check(config, { index }) {
    if (!config.metadata.name.endsWith('-ledger') || !index.derive(ledgers).has(identityOf(config))) return;
    yield {
      field: ['metadata', 'name'],
      message: 'The gate records its progress in a ConfigMap of this name. Flux would reset that record, or prune it.',
      fix: 'Remove it from Git, or give it another name.',
    };
  },
};

export const jobWriteRules: readonly Rule[] = [writesFieldInGit, withoutFieldManager, ledgerInGit];
