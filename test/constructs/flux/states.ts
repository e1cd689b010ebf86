import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Environment } from '@marcbachmann/cel-js';
import { GitOpsApp } from 'cdk8s-rollouts';
import { parseAllDocuments } from 'yaml';
import { markCondition } from '../../../lib/protocol/gate-mark';
import { readTree } from '../../support/app';

// Kustomizations as kustomize-controller leaves them, and its check of `dependsOn`.

const cel = new Environment({ unlistedVariablesAreDyn: true });
const programs = new Map();

export function evaluate(expression: string, variables: object) {
  if (!programs.has(expression)) programs.set(expression, cel.parse(expression));
  return programs.get(expression)(variables);
}

/** The Kustomizations of an app by name, each with the inventory that it has once it is applied. */
export function commitOf(define: (app: GitOpsApp) => unknown) {
  const outdir = mkdtempSync(join(tmpdir(), 'rollouts-'));
  try {
    const app = new GitOpsApp({ outdir, flux: { path: '.', createNamespace: false } });
    define(app);
    app.synth();
    const files = Object.entries(readTree(outdir)).filter(([path]) => !path.endsWith('/kustomization.yaml'));
    const objectsAt = (start: string) =>
      files
        .filter(([path]) => `./${path}`.startsWith(start))
        .flatMap(([, text]) => parseAllDocuments(text).map((document) => document.toJS()));
    const entryOf = ({ apiVersion, kind, metadata }) => {
      const [v, group = ''] = apiVersion.split('/').reverse();
      return { id: `${metadata.namespace ?? ''}_${metadata.name}_${group}_${kind}`, v };
    };
    return Object.fromEntries(
      objectsAt('./flux/kustomization.').map((object) => [
        object.metadata.name,
        { ...object, inventory: { entries: objectsAt(`${object.spec.path}/`).map(entryOf) } },
      ]),
    );
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}

export const READY = { type: 'Ready', status: 'True', reason: 'ReconciliationSucceeded', message: 'Applied revision' };
export const WAITING = { type: 'Ready', status: 'False', reason: 'DependencyNotReady', message: 'not ready' };

/** A Kustomization that has applied its folder at a revision. */
export function applied({ inventory, ...object }, revision: unknown, ...conditions: object[]) {
  return { ...object, status: { conditions: [READY, ...conditions], inventory, lastAppliedRevision: revision } };
}

export function jobOf(gate): string | undefined {
  return gate.metadata.annotations?.['cdk8s-rollouts/gate'];
}

export function mark(job, reason, at = '2026-01-01T12:00:00Z') {
  return markCondition(job, { reason, uid: '7d0c', text: 'As the runner says.', at });
}

/** Whether Flux goes on to apply `self` at a revision. An expression replaces the check of readiness and revision. */
export function isLetThrough(self, live: Record<string, { status? }>, revision: unknown): boolean {
  return (self.spec.dependsOn ?? []).every(({ name, readyExpr }) => {
    const dep = live[name];
    if (!dep?.status) return false;
    if (readyExpr) return evaluate(readyExpr, { self, dep });
    const isReady = dep.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    return isReady && dep.status.lastAppliedRevision === revision;
  });
}
