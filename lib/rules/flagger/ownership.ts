import { mapAt, textAt } from '../../base/json';
import { describe, identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { HPA_TYPE, SCALED_OBJECT_TYPE } from '../../kube/scaling';
import {
  apexOf,
  currentCanaries,
  hasPrimary,
  providerOf,
  scalerTypeOf,
  TYPES_WITH_PRIMARY,
  targetNameOf,
  targetTypeOf,
} from '../../systems/flagger/canary';
import { trackersOf } from '../../systems/flagger/config-tracking';
import { CANARY_SUFFIX, CONFIG_TRACKING, canaryNameOf, originalOf, primaryOf } from '../../systems/flagger/names';
import { APEX_ROUTES } from '../../systems/flagger/take-over';
import { objectRule } from '../core/object-rule';
import type { Rule, RuleContext } from '../core/rule';

const CONFIG_TYPES = ['core/ConfigMap', 'core/Secret'];

interface Claim {
  readonly canary: KubeObject;
  /** Flagger writes the object only under these providers. */
  readonly providers?: RegExp;
  readonly isApex?: boolean;
}

function claims(index: ObjectIndex): Map<string, Claim> {
  const claimed = new Map<string, Claim>();
  for (const canary of currentCanaries(index).filter(hasPrimary)) {
    const claim = (type: string | undefined, name: string, more: Omit<Claim, 'canary'> = {}): void => {
      if (type) claimed.set(identity(type, canary.metadata.namespace, name), { canary, ...more });
    };
    const apex = apexOf(canary) ?? '';
    claim(targetTypeOf(canary), primaryOf(targetNameOf(canary) ?? ''));
    claim(scalerTypeOf(canary), primaryOf(textAt(canary, 'spec', 'autoscalerRef', 'name') ?? ''));
    claim('core/Service', apex, { isApex: true });
    for (const name of [primaryOf(apex), canaryNameOf(apex)]) {
      claim('core/Service', name);
      claim('networking.istio.io/DestinationRule', name, { providers: /^istio$/ });
    }
    for (const [type, providers] of Object.entries(APEX_ROUTES)) claim(type, apex, { providers });
    const ingress = textAt(canary, 'spec', 'ingressRef', 'name');
    if (ingress) claim('networking.k8s.io/Ingress', canaryNameOf(ingress), { providers: /^(nginx|skipper)$/ });
  }
  return claimed;
}

const OPT_OUT = `annotate it with '${CONFIG_TRACKING}: disabled'`;

function claimOn(object: KubeObject, context: RuleContext): Claim | undefined {
  const { namespace, name } = object.metadata;
  const type = typeOf(object);
  const original = originalOf(name);
  const hasSuffix = original !== undefined || name.endsWith(CANARY_SUFFIX);
  if (type !== 'core/Service' && !(type in APEX_ROUTES) && !hasSuffix) return undefined;
  if (!CONFIG_TYPES.includes(type)) return context.index.derive(claims).get(identityOf(object));
  if (original === undefined) return undefined;
  const [canary] = trackersOf(context.index.get(type, namespace, original), context);
  return canary && { canary };
}

const generatedInGit = objectRule(
  'flagger/generated-object-in-git',
  'error',
  'Git declares an object that Flagger writes.',
  [
    ...TYPES_WITH_PRIMARY,
    'core/Service',
    HPA_TYPE,
    SCALED_OBJECT_TYPE,
    'networking.k8s.io/Ingress',
    'networking.istio.io/DestinationRule',
    ...Object.keys(APEX_ROUTES),
    ...CONFIG_TYPES,
  ],
  function* (object, context) {
    const claim = claimOn(object, context);
    if (!claim || claim.isApex) return;
    const provider = providerOf(claim.canary, context.cluster);
    if (claim.providers && provider && !claim.providers.test(provider)) return;
    yield {
      field: ['metadata', 'name'],
      severity: claim.providers && !provider ? 'warning' : 'error',
      message: `${describe(claim.canary)} writes a ${object.kind} of this name, so Flux and Flagger overwrite each other's changes.`,
      fix: 'Remove it from Git and put its settings on the Canary or its target, or give it another name.',
    };
  },
);

const apexInGit = objectRule(
  'flagger/apex-in-git',
  'warning',
  'Git contains the main Service of a Canary, which Flagger also writes.',
  ['core/Service'],
  function* (service, context) {
    const claim = claimOn(service, context);
    if (!claim?.isApex) return;
    yield {
      field: ['metadata', 'name'],
      message:
        `${describe(claim.canary)} takes this Service over and rewrites its ports and selector. ` +
        'Flux ignores edits to it from then on, and a Helm upgrade points it back at the idle target.',
      fix: "Set its ports and metadata in the Canary's 'service', and remove it from Git once Flagger has taken it over.",
    };
  },
);

const binaryConfig = objectRule(
  'flagger/binary-config',
  'error',
  "Flagger's copy of a ConfigMap lacks its binary data.",
  ['core/ConfigMap'],
  function* (config, context) {
    const keys = Object.keys(mapAt(config, 'binaryData') ?? {});
    const [canary] = keys.length > 0 ? trackersOf(config, context) : [];
    if (!canary) return;
    yield {
      field: ['binaryData'],
      message: `${describe(canary)} copies only 'data' for the primary, so production lacks ${keys.join(', ')}.`,
      fix: `Move those keys to a Secret, or ${OPT_OUT}.`,
    };
  },
);

const sharedConfig = objectRule(
  'flagger/shared-config',
  'warning',
  'Two Canaries track the same ConfigMap or Secret, so the first to pass promotes a change for both.',
  CONFIG_TYPES,
  function* (config, context) {
    const [first, second] = trackersOf(config, context);
    if (!first || !second || targetNameOf(first) === targetNameOf(second)) return;
    yield {
      field: ['metadata', 'name'],
      message: `${describe(first)} and ${describe(second)} share one primary copy of this: the first to pass promotes a change for both.`,
      fix: `Give each workload its own ${config.kind}, or ${OPT_OUT}.`,
    };
  },
);

export const ownershipRules: readonly Rule[] = [generatedInGit, apexInGit, binaryConfig, sharedConfig];
