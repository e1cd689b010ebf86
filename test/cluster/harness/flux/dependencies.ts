import type { Client } from '../client';
import { condition, ref } from '../objects';
import { checkExpression, holds } from './cel';
import { FLUX, type Kustomization, NotReady } from './kustomization';

/** Goes through `dependsOn` in order, with a fresh read for each entry, and throws at the first that is not ready. */
export async function checkDependencies(kube: Client, self: Kustomization, revision: string): Promise<void> {
  for (const { name, namespace = self.metadata.namespace, readyExpr } of self.spec.dependsOn ?? []) {
    const dep = await kube.find<Kustomization>(ref(`${FLUX}/v1/Kustomization`, name, namespace));
    const why = dep && (readyExpr ? byExpression(readyExpr, self, dep) : byRevision(revision, self, dep));
    if (!dep || why)
      throw new NotReady('DependencyNotReady', `dependency '${namespace}/${name}' ${why ?? 'not found'}`);
  }
}

/** An expression replaces the built-in check. */
function byExpression(readyExpr: string, self: Kustomization, dep: Kustomization): string | undefined {
  checkExpression(readyExpr);
  try {
    return holds(readyExpr, { self, dep }) ? undefined : 'is not ready according to readyExpr eval';
  } catch (error) {
    return `has a readyExpr that cannot be evaluated: ${(error as Error).message}`;
  }
}

function byRevision(revision: string, self: Kustomization, dep: Kustomization): string | undefined {
  const observed = dep.status?.observedGeneration === dep.metadata.generation;
  if (!observed || condition(dep, 'Ready')?.status !== 'True') return 'is not ready';
  const isBehind = sourceOf(dep) === sourceOf(self) && dep.status?.lastAppliedRevision !== revision;
  return isBehind ? 'revision is not up to date' : undefined;
}

function sourceOf({ spec: { sourceRef }, metadata }: Kustomization): string {
  return [sourceRef.kind, sourceRef.namespace ?? metadata.namespace, sourceRef.name].join('/');
}
