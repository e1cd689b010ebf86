import { at, listAt, mapAt, textAt } from '../../base/json';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import { isEncrypted } from '../../kube/transform';
import { waitsFor } from '../../systems/flux/kustomization';
import { FLUX_SYSTEM, KUSTOMIZATION, POLICY_PREFIX, PRUNE } from '../../systems/flux/names';
import { hasPolicy } from '../../systems/flux/policy';
import type { Rule, RuleContext } from '../core/rule';
import { objectsOf } from './owned';

/** A SopsSecret stays encrypted, for its own operator to read. */
function needsDecryption(object: KubeObject): boolean {
  const isExempt = textAt(object, 'metadata', 'annotations', `${POLICY_PREFIX}decrypt`)?.toLowerCase() === 'disabled';
  return isEncrypted(object) && !isExempt && !/sops/i.test(object.kind);
}

// Flux means to refuse such a Secret, but first drops the unknown field `sops` from any that is otherwise valid.
const noDecryption: Rule = {
  id: 'flux/missing-decryption',
  severity: 'error',
  summary: 'A Kustomization applies an object that SOPS has encrypted, and has no `decryption`.',
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    if (at(kustomization, 'spec', 'decryption', 'provider')) return;
    const [first, ...others] = objectsOf(kustomization, context).filter(needsDecryption);
    if (!first) return;
    // A Kustomization outside these files may add the field with a patch.
    const isFinal = context.files && (context.appliedBy(kustomization) ?? context.files.rootOf(kustomization));
    const what = others.length > 0 ? `${describe(first)} and ${others.length} more are` : `${describe(first)} is`;
    yield {
      field: ['spec', 'decryption'],
      severity: isFinal ? 'error' : 'warning',
      message: `${what} encrypted with SOPS, and this Kustomization has no 'decryption', which is not inherited. Flux applies the encrypted text as it is, or fails.`,
      fix: "Give it 'decryption' with the provider 'sops', or in TypeScript set 'flux.decryption'.",
    };
  },
};

const SYSTEM_NAMESPACES = ['default', 'kube-system', FLUX_SYSTEM];
/** What people call a Namespace that is there to be renamed. */
const PLACEHOLDER = /^_$|\$|not-?used|unused|placeholder|changeme|replace|overrid|dummy|template|^namespace$/i;

function isInUseByOthers(name: string, owner: KubeObject, { index, appliedBy }: RuleContext): boolean {
  return (
    SYSTEM_NAMESPACES.includes(name) ||
    index.objects.some((object) => object.metadata.namespace === name && appliedBy(object) !== owner)
  );
}

const renamesNamespace: Rule = {
  id: 'flux/target-namespace-renames-namespace',
  severity: 'error',
  summary: '`targetNamespace` renames a Namespace object, so a later prune deletes that other namespace.',
  types: ['core/Namespace'],
  *check(namespace, context) {
    const { appliedBy, files, index } = context;
    const owner = appliedBy(namespace);
    const { name } = namespace.metadata;
    const written = files?.writtenNameOf(namespace);
    if (!owner || !written || written === name || textAt(owner, 'spec', 'targetNamespace') !== name) return;
    if (PLACEHOLDER.test(written) || hasPolicy(namespace, 'prune', 'disabled')) return;

    const isShared = isInUseByOthers(name, owner, context);
    const isTemplate = index
      .ofType(typeOf(namespace))
      .some((other) => other !== namespace && files?.writtenNameOf(other) === written);
    if (isTemplate && !isShared) return;
    const prunes = at(owner, 'spec', 'prune') === true;
    const effect = prunes ? `, and a later prune deletes '${name}' with everything in it` : '';
    yield {
      field: ['metadata', 'name'],
      severity: isShared && prunes ? 'error' : 'warning',
      message: `The 'targetNamespace' of ${describe(owner)} renames this Namespace to '${name}'. So it does not create '${written}'${effect}.`,
      fix: `Apply the Namespace from a Kustomization with no 'targetNamespace'. If the new name is meant, annotate it with '${PRUNE}: disabled'.`,
    };
  },
};

const POST_BUILD = ['spec', 'postBuild'];
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** Each entry of `substituteFrom`, with the ConfigMap or Secret that it names if the index has it. */
function holdersOf(kustomization: KubeObject, { index }: RuleContext) {
  return listAt(kustomization, ...POST_BUILD, 'substituteFrom').map((entry, position) => {
    const [type, name] = [`core/${textAt(entry, 'kind')}`, textAt(entry, 'name') ?? ''];
    const holder = index.get(type, kustomization.metadata.namespace, name);
    return {
      field: [...POST_BUILD, 'substituteFrom', position, 'name'],
      isOptional: at(entry, 'optional') === true,
      holder,
    };
  });
}

// https://github.com/fluxcd/flux2/issues/4885
const invalidVariable: Rule = {
  id: 'flux/invalid-variable',
  severity: 'error',
  summary: 'A postBuild variable has a name or a value that Flux rejects, even if nothing uses it.',
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    const effect = 'is not a valid name for a variable, so Flux fails the build even if nothing uses it';
    const rename = "Use only letters, digits and '_', and no digit first";
    const isRefused = (name: string): boolean => !VARIABLE_NAME.test(name) && !name.includes('${');
    for (const [name, value] of Object.entries(mapAt(kustomization, ...POST_BUILD, 'substitute') ?? {})) {
      const field = [...POST_BUILD, 'substitute', name];
      if (isRefused(name)) {
        yield { field, message: `'${name}' ${effect}.`, fix: `${rename}.` };
      } else if (typeof value === 'number' || typeof value === 'boolean') {
        yield {
          field,
          message: 'The API server refuses a variable whose value is not a string.',
          fix: 'Put it in quotes.',
        };
      }
    }
    for (const { field, holder } of holdersOf(kustomization, context)) {
      const name = Object.keys({ ...mapAt(holder, 'data'), ...mapAt(holder, 'stringData') }).find(isRefused);
      if (!holder || name === undefined) continue;
      const fix = `${rename}, or keep the variables in a ${holder.kind} of their own.`;
      yield { field, message: `The key '${name}' of ${describe(holder)} ${effect}.`, fix };
    }
  },
};

const ownVariables: Rule = {
  id: 'flux/variables-applied-too-late',
  severity: 'warning',
  summary:
    "A Kustomization's variables are applied by itself or by a later Kustomization, so it fails on a new cluster.",
  types: [KUSTOMIZATION],
  *check(kustomization, context) {
    // The root of a cluster is applied by a bootstrap script, and so are its variables.
    if (objectsOf(kustomization, context).some((object) => typeOf(object) === KUSTOMIZATION)) return;
    for (const { field, holder, isOptional } of holdersOf(kustomization, context)) {
      const owner = holder && !isOptional && context.appliedBy(holder);
      if (!owner || (owner !== kustomization && !waitsFor(owner, kustomization, context.index))) continue;
      const by = owner === kustomization ? 'this Kustomization itself' : `${describe(owner)}, which waits for this one`;
      yield {
        field,
        message: `${describe(holder)} is applied by ${by}. Flux does not build without it, so a new cluster never gets past this.`,
        fix: "Apply it from a Kustomization that this one depends on, or mark the entry 'optional: true'.",
      };
    }
  },
};

export const kustomizationSettingRules: readonly Rule[] = [
  noDecryption,
  renamesNamespace,
  invalidVariable,
  ownVariables,
];
