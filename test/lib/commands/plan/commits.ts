import { join } from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { GitOpsApp, type GitOpsAppProps } from 'cdk8s-rollouts';
import { vi } from 'vitest';
import { stringify } from 'yaml';
import { reportOn } from '../../../../lib/commands/plan/report';
import { changedBetween } from '../../../../lib/sources/changed-files';
import { readRepository } from '../../../../lib/sources/read-repository';
import { tempFolder } from '../../../support/app';
import { writeFiles } from './repository';

export type Define = (chart: Chart, app: GitOpsApp) => unknown;

/** One commit: the chart `shop` of an app, objects in one file, or the objects of each file. */
export type Commit = Define | readonly object[] | Record<string, readonly object[]>;

export function checkoutOf(commit: Commit, props: GitOpsAppProps = {}, folder = tempFolder()) {
  if (typeof commit !== 'function') {
    const files = Object.entries(Array.isArray(commit) ? { 'app.yaml': commit } : commit);
    const yaml = (objects: object[]) =>
      objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join('---\n');
    writeFiles(folder, Object.fromEntries(files.map(([name, objects]) => [name, yaml(objects)])));
    return folder;
  }
  const cluster = { prometheus: 'http://prometheus.monitoring:9090' };
  const app = new GitOpsApp({ outdir: join(folder, 'dist'), flux: { path: 'dist' }, cluster, ...props });
  commit(new Chart(app, 'shop', { namespace: 'shop', disableResourceNameHashes: true }), app);
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  try {
    app.synth();
  } finally {
    stderr.mockRestore();
  }
  return folder;
}

export function planFolders(before: string, after: string) {
  const read = (cwd: string) => readRepository(['.'], { cwd });
  const changedFiles = changedBetween(before, after, after);
  return reportOn(read(after), read(before), { label: 'base', path: '.', changedFiles, cluster: {} });
}

export function planOf(before: Commit, after: Commit) {
  return planFolders(checkoutOf(before), checkoutOf(after));
}

export function consequencesOf(report: ReturnType<typeof planOf>) {
  return report.clusters.flatMap(({ stages }) => stages.flatMap(({ consequences }) => consequences));
}

/** Each finding as `severity rule`, without the rule's subject. */
export function findingsOf(before: Commit, after: Commit) {
  return planOf(before, after).findings.map(({ severity, rule }) => `${severity} ${rule.replace('history/', '')}`);
}

export function manifest(type: string, name: string, rest: object = {}, metadata: object = {}) {
  const slash = type.lastIndexOf('/');
  return {
    apiVersion: type.slice(0, slash),
    kind: type.slice(slash + 1),
    metadata: { name, namespace: 'shop', ...metadata },
    ...rest,
  };
}

export function web({
  image = 'web:1',
  labels = { app: 'web' } as object,
  pod = {},
  spec = {},
  metadata = {},
  name = 'web',
} = {}) {
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }], ...pod } };
  return manifest(
    'apps/v1/Deployment',
    name,
    { spec: { selector: { matchLabels: { app: name } }, template, ...spec } },
    metadata,
  );
}

export function service(selector: object = { app: 'web' }, metadata = {}) {
  return manifest('v1/Service', 'web', { spec: { selector, ports: [{ port: 80 }] } }, metadata);
}

export function hpa(minReplicas: number, maxReplicas: number) {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  return manifest('autoscaling/v2/HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef, minReplicas, maxReplicas },
  });
}

export function canary(analysis: object = { stepWeight: 10, maxWeight: 50 }, spec = {}, name = 'web') {
  const targetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const whole = {
    provider: 'istio',
    targetRef,
    service: { port: 80 },
    analysis: { interval: '1m', threshold: 3, ...analysis },
    ...spec,
  };
  return manifest('flagger.app/v1beta1/Canary', name, { spec: whole });
}

/** A Flux Kustomization that applies the folder of its name. */
export function kustomization(name: string, spec: object = {}) {
  const common = {
    interval: '10m',
    path: `./${name}`,
    prune: true,
    sourceRef: { kind: 'GitRepository', name: 'flux-system' },
  };
  return manifest(
    'kustomize.toolkit.fluxcd.io/v1/Kustomization',
    name,
    { spec: { ...common, ...spec } },
    { namespace: 'flux-system' },
  );
}

/** Declares a manifest in a chart, and in that chart's namespace. */
export function declare(chart: Chart, object: ReturnType<typeof manifest>) {
  return new ApiObject(chart, `${object.kind}-${object.metadata.name}`, {
    ...object,
    metadata: { ...object.metadata, namespace: undefined },
  });
}

export const KEEP = { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } };
