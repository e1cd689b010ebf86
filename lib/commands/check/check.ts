import { formatPath } from '../../base/json';
import { compareText } from '../../base/names';
import { counterpart } from '../../diff/commits';
import { describe, identityOf, type KubeObject } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';
import { holdsSecret } from '../../kube/secret-values';
import type { Finding } from '../../rules/core/rule';
import { isWaived, runRules } from '../../rules/engine';
import { severityOf } from '../../rules/flux/files';
import { readCrds } from '../../rules/kubernetes/schemas/crd-folder';
import { CRD } from '../../rules/kubernetes/schemas/custom';
import { counterpartOf, type Repository, type Unchecked, type View } from '../../sources/read-repository';
import type { Cluster } from '../../systems/cluster';
import { comparable } from '../shared/views';
import type { Located, Report } from './report';
import { dependsOnPlaceholder, unseenIn, unseenTargets } from './unseen';
import { ineffectiveWaivers } from './waivers';

const RANK = { error: 0, warning: 1, note: 2 };

/** Runs the rules on each view. What several views find in one place is reported once. */
export function checkRepository(repository: Repository, cluster: Cluster, base?: Repository): Report {
  const findings: Located[] = repository.problems
    .filter(({ rule, object }) => !object || !isWaived(object, rule))
    .map(({ rule, severity, message, fix, file, line, object }) => ({
      rule,
      severity: severityOf({ rule, severity }),
      message,
      fix,
      ...placeOf(repository, file, line, object),
      field: '',
    }));
  const unchecked = [...repository.unchecked];
  const counted = new Set<string>();
  const unreadable = new Set(findings.flatMap(({ severity, file }) => (severity === 'error' ? file : [])));

  const crds = crdsFor(repository, cluster);
  for (const view of repository.views) {
    const before = base && counterpartOf(view, base, repository);
    const { index, appliedBy, files } = view;
    const seen = before && comparable(before, view, unreadable);
    for (const finding of [
      ...runRules({ index, appliedBy, files, cluster, crds, base: seen }),
      ...ineffectiveWaivers(view),
    ]) {
      const { object } = finding;
      const isInBase = before !== undefined && !counterpart(object, view);
      if (isInBase) {
        findings.push({ ...locate(finding, before, base ?? repository), isInBase });
      } else if (dependsOnPlaceholder(finding, view)) {
        const reason = `${describe(object)} has a placeholder at ${formatPath(finding.field) || 'its top level'}.`;
        unchecked.push({ file: view.sourceOf(object).file, reason });
      } else {
        findings.push(locate(finding, view, repository));
      }
    }

    for (const object of view.objects) {
      const { file } = view.sourceOf(object);
      counted.add(`${file} ${identityOf(object)}`);
      const reason = unseenIn(object, repository.textOf(file) ?? '');
      if (reason) unchecked.push({ file, reason });
    }
    for (const one of unseenTargets(view)) unchecked.push(one);
  }

  findings.sort((a, b) => compareText(a.file, b.file) || a.line - b.line || RANK[a.severity] - RANK[b.severity]);
  unchecked.sort((a, b) => compareText(a.file, b.file));
  return {
    objects: counted.size,
    findings: distinct(
      findings,
      ({ rule, file, line, field, message }) => `${rule} ${file} ${line} ${field} ${message}`,
    ),
    unchecked: distinct(unchecked, ({ file, reason }: Unchecked) => `${file} ${reason}`),
  };
}

/** The folder that the user has named says more about the cluster than the CRDs of another cluster do. */
function crdsFor({ views }: Repository, cluster: Cluster): ObjectIndex[] {
  const anywhere = new ObjectIndex(views.flatMap(({ index }) => index.ofType(CRD)));
  return cluster.crds === undefined ? [anywhere] : [readCrds(cluster.crds), anywhere];
}

function locate({ rule, severity, message, fix, object, field }: Finding, view: View, from: Repository): Located {
  const source = view.sourceOf(object, field);
  const place = placeOf(from, source.file, source.lineOf(field), object);
  return { rule, severity, message, fix, ...place, field: formatPath(field) };
}

function placeOf(
  repository: Repository,
  file: string,
  line: number,
  object: KubeObject | undefined,
): Pick<Located, 'file' | 'line' | 'object' | 'excerpt'> {
  const text = repository.textOf(file) ?? '';
  const written = text.split('\n', line)[line - 1];
  // In JSON, or a List in brackets, a line may hold other objects too.
  const mayBeSecret = object
    ? object.kind === 'Secret' || holdsSecret([object, written ?? ''])
    : /secret|stringData/i.test(text);
  const excerpt = mayBeSecret ? undefined : written;
  const { namespace, name = '' } = object?.metadata ?? {};
  return { file, line, object: object && { kind: object.kind, namespace, name }, excerpt };
}

function distinct<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const byKey = new Map<string, T>();
  for (const item of items) if (!byKey.has(keyOf(item))) byKey.set(keyOf(item), item);
  return [...byKey.values()];
}
