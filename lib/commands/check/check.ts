import { at, formatPath } from '../../base/json';
import { compareText } from '../../base/names';
import { counterpart } from '../../diff/commits';
import { describe, identityOf, type KubeObject } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';
import { holdsSecret } from '../../kube/secret-values';
import { HEADER } from '../../protocol/output-layout';
import { dependsOnPlaceholder } from '../../rules/core/placeholders';
import type { Finding } from '../../rules/core/rule';
import { isWaived, runRules } from '../../rules/engine';
import { severityOf } from '../../rules/flux/files';
import { readCrds } from '../../rules/kubernetes/schemas/crd-folder';
import { CRD } from '../../rules/kubernetes/schemas/custom';
import { lineWith } from '../../sources/folders/patches';
import { counterpartOf, type Repository, type Unchecked, type View } from '../../sources/read-repository';
import type { Cluster } from '../../systems/cluster';
import { comparable } from '../shared/views';
import { byCause, type Sighting } from './causes';
import { type Located, RANK, type Report } from './report';
import { EVERYTHING } from './scope';
import { withVariableAsCause } from './substituted';
import { unseenIn, unseenTargets } from './unseen';
import { ineffectiveWaivers } from './waivers';

const UNAPPLIED = 'No Kustomization here applies this file.';
/** Outside the scope these are no findings, but what they hide might have been one. */
const HIDES_OBJECTS = ['kubernetes/unreadable-file', 'kubernetes/incomplete-object', 'flux/build-fails'];

/** Runs the rules on each view. What has one cause is reported once. */
export function checkRepository(
  repository: Repository,
  cluster: Cluster,
  base?: Repository,
  scope = EVERYTHING,
): Report {
  const problems = repository.problems
    .filter(scope.hasProblem)
    .filter(({ rule, object }) => !object || !isWaived(object, rule))
    .map(
      ({ rule, severity, message, fix, file, line, object }): Sighting => ({
        rule,
        severity: severityOf({ rule, severity }),
        message,
        fix,
        ...placeOf(repository, file, line, object),
        field: '',
        // A folder that does not build fails each Kustomization that applies it.
        cause: rule === 'flux/build-fails' && object ? message : `${rule} ${file} ${line} ${message}`,
        subject: object,
      }),
    );
  const sightings = problems.flatMap((one) =>
    repository.unapplied.has(one.file) && one.rule !== 'flux/file-not-listed' ? asUnapplied(one) : one,
  );
  const others = repository.problems.filter((one) => !scope.hasProblem(one) && severityOf(one) === 'error');
  const unchecked = [
    ...repository.unchecked,
    ...others.flatMap(({ rule, file, message }) => (HIDES_OBJECTS.includes(rule) ? { file, reason: message } : [])),
  ];
  const counted = new Set<string>();
  const unreadable = new Set(
    [...problems.filter(({ severity }) => severity === 'error'), ...others].map(({ file }) => file),
  );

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
      if (!scope.hasObject(object, view)) continue;
      const isInBase = before !== undefined && !counterpart(object, view);
      if (view.isUnapplied) {
        // What such a file lacks may be in the object that it patches, or come from a patch.
        const isWritten =
          !isInBase &&
          at(object, ...finding.field) !== undefined &&
          !dependsOnPlaceholder(finding, view.appliedBy(finding.object) !== undefined);
        if (isWritten) sightings.push(...asUnapplied(locate(finding, view, repository)));
      } else if (isInBase) {
        sightings.push({ ...locate(finding, before, base ?? repository), isInBase });
      } else if (dependsOnPlaceholder(finding, view.appliedBy(finding.object) !== undefined)) {
        const reason = `${describe(object)} has a placeholder at ${formatPath(finding.field) || 'its top level'}.`;
        unchecked.push({ file: view.sourceOf(object).file, reason });
      } else {
        sightings.push(locate(withVariableAsCause(finding, view), view, repository));
      }
    }

    for (const object of view.objects.filter((one) => scope.hasObject(one, view))) {
      const { file } = view.sourceOf(object);
      counted.add(`${file} ${identityOf(object)}`);
      const unapplied = repository.unapplied.has(file) && `${UNAPPLIED} To check it all the same, give its path.`;
      const reason = view.isUnapplied ? unapplied : unseenIn(object, view, repository.textOf(file) ?? '');
      if (reason) unchecked.push({ file, reason });
    }
    for (const one of view.isUnapplied ? [] : unseenTargets(view, scope)) unchecked.push(one);
  }

  const findings = byCause(sightings);
  findings.sort((a, b) => compareText(a.file, b.file) || a.line - b.line || RANK[a.severity] - RANK[b.severity]);
  unchecked.sort((a, b) => compareText(a.file, b.file));
  return {
    objects: counted.size,
    findings,
    unchecked: distinct(unchecked, ({ file, reason }: Unchecked) => `${file} ${reason}`),
  };
}

function crdsFor({ views }: Repository, cluster: Cluster): ObjectIndex {
  const given = cluster.crds === undefined ? [] : readCrds(cluster.crds).objects;
  return new ObjectIndex([...given, ...views.flatMap(({ index }) => index.ofType(CRD))]);
}

function locate(finding: Finding, view: View, from: Repository): Sighting {
  const { rule, severity, message, fix, object, part } = finding;
  const source = view.sourceOf(object, finding.field);
  const start = source.lineOf(finding.field);
  const line = part ? lineWith(part, { text: from.textOf(source.file) ?? '', line: start }) : start;
  const field = formatPath(finding.field);
  const located = { rule, severity, message, fix, ...placeOf(from, source.file, line, object), field };
  // One line of JSON can hold many manifests.
  const within = 'object' in source ? `${identityOf(source.object as KubeObject)} ${field}` : '';
  const aliases = view.filesOf(object).flatMap((file) => (file === source.file ? [] : { ...located, file }));
  const widerCause = finding.cause && `${rule} ${severity} ${finding.cause}`;
  return { ...located, aliases, cause: `${rule} ${source.file} ${line} ${within}`, widerCause, subject: object };
}

/** Nothing fails for a file that is not applied. What would be an error is a note, and the rest is left out. */
function asUnapplied(sighting: Sighting): Sighting[] {
  const message = `${UNAPPLIED} If one did: ${sighting.message}`;
  return sighting.severity === 'error' ? [{ ...sighting, severity: 'note', message }] : [];
}

function placeOf(
  repository: Repository,
  file: string,
  line: number,
  object: KubeObject | undefined,
): Pick<Located, 'file' | 'line' | 'object' | 'excerpt' | 'pathInTree'> {
  const text = repository.textOf(file) ?? '';
  const written = text.split('\n', line)[line - 1];
  // In JSON, or a List in brackets, a line may hold other objects too.
  const mayBeSecret = object
    ? object.kind === 'Secret' || holdsSecret([object, written ?? ''])
    : /secret|stringData/i.test(text);
  const excerpt = mayBeSecret ? undefined : written;
  const { namespace, name = '' } = object?.metadata ?? {};
  const pathInTree = text.startsWith(HEADER) ? /(?:[^/]+\/(?:gate|release)|flux)\/[^/]+$/.exec(file)?.[0] : undefined;
  return { file, line, object: object && { kind: object.kind, namespace, name }, excerpt, pathInTree };
}

function distinct<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const byKey = new Map<string, T>();
  for (const item of items) if (!byKey.has(keyOf(item))) byKey.set(keyOf(item), item);
  return [...byKey.values()];
}
