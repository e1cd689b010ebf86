import { counted } from '../../base/counted';
import { type Consequence, type Kind, listed } from '../../forecast/consequence';
import type { Stage } from '../../forecast/forecast';
import { FLAGGER_GROUP, FLUX_DOMAIN, KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import type { ClusterPlan, Report } from './report';
import { environmentName } from './wording';

const HEADLINES: Partial<Record<Kind | NonNullable<Consequence['promotion']>, readonly [one: string, many?: string]>> =
  {
    immutable: ['refused update'],
    refused: ['failing gate'],
    prunes: ['deletion'],
    recreates: ['re-creation'],
    rollback: ['rollback'],
    full: ['promotion with no analysis', 'promotions with no analysis'],
    restarts: ['restart with no canary', 'restarts with no canary'],
    canary: ['canary', 'canaries'],
    pause: ['released pause'],
    revision: ['revision'],
    traffic: ['traffic shift'],
    scales: ['change of replicas', 'changes of replicas'],
    job: ['Job'],
    upgrade: ['upgrade'],
    helm: ['Helm upgrade'],
    adopts: ['adoption'],
  };

/** `1 deletion, 2 canaries`: the important consequences, the most serious first. */
export function tally(stages: readonly Stage[]): string[] {
  const kinds = stages.flatMap(({ consequences }) => consequences.map(({ kind, promotion }) => promotion ?? kind));
  return Object.entries(HEADLINES).flatMap(([kind, [one, many]]) => {
    const count = kinds.filter((other) => other === kind).length;
    return count > 0 ? counted(count, one, many) : [];
  });
}

/** The whole plan in one line. It says "no changes" only of what was seen. */
export function headline({ path, clusters, findings, unchecked, outside }: Report): string {
  const some = (count: number, one: string, many?: string): string[] => (count > 0 ? [counted(count, one, many)] : []);
  const applied = clusters.filter(({ isUnapplied, isStaged }) => !isUnapplied && !isStaged);
  const staged = clusters.filter(({ isStaged }) => isStaged);
  const unapplied = clusters.flatMap(({ isUnapplied, changes }) => (isUnapplied ? changes : []));
  const unseen = unchecked.filter(({ isChanged }) => isChanged);

  const counts = (['error', 'warning'] as const).flatMap((severity) =>
    some(findings.filter((finding) => finding.severity === severity).length, severity),
  );
  const seen = [...counts, ...tally(applied.flatMap(({ stages }) => stages))];
  const environments = [...new Set(applied.flatMap((cluster) => environmentName(cluster) ?? []))];
  const where = environments.length > 0 ? ` in ${listed(environments, 4)}` : '';
  const parts = [
    ...(seen.length + applied.length > 0 ? [(seen.join(', ') || quiet(applied, unseen.length > 0)) + where] : []),
    ...(staged.length > 0 ? [`later, ${laterIn(staged)}`] : []),
    ...some(unseen.length, 'change that could not be seen', 'changes that could not be seen'),
    ...some(unapplied.length, 'change').map((text) => `${text} in files that no Kustomization here applies`),
  ];
  if (parts.length > 0) return parts.join('; ');

  const scope = unchecked.length > 0 ? ' in what was seen' : '';
  if (outside.length === 0) return `no changes${scope}`;
  return `${counted(outside.length, 'changed file')} outside ${path}, and none${scope || ' in it'}`;
}

/** A deletion that waits for `advance` is reviewed now, or never. */
function laterIn(staged: readonly ClusterPlan[]): string {
  const what = tally(staged.flatMap(({ stages }) => stages)).join(', ');
  const environments = staged.flatMap((cluster) => environmentName(cluster) ?? []);
  const where = environments.length > 0 ? ` in ${listed(environments, 4)}` : '';
  return (what || counted(staged.flatMap(({ changes }) => changes).length, 'changed object')) + where;
}

/** The groups of which the plan knows what a change does. */
const KNOWN_GROUPS = [FLUX_DOMAIN, FLAGGER_GROUP, KNATIVE_SERVING_GROUP, 'k8s.io'];

function quiet(clusters: readonly ClusterPlan[], hasUnseen: boolean): string {
  const changes = clusters.flatMap((cluster) => cluster.changes);
  const isCustom = ({ type }: { type: string }): boolean =>
    type.includes('.') && !KNOWN_GROUPS.some((group) => type.includes(`${group}/`));
  // An operator may restart or delete anything for a change of its own kinds.
  return hasUnseen || changes.some(isCustom)
    ? counted(changes.length, 'changed object')
    : 'no pod restarts, and nothing runs or is deleted';
}
