import { at, listAt, textAt, toText } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { HELM_RELEASE } from '../../systems/flux/names';
import { NETWORKING_DOMAIN, OPERATOR_EVENTING, OPERATOR_SERVING } from '../../systems/knative/names';
import type { Rule } from '../core/rule';

const VERSION = ['spec', 'version'];
/** An Operator can install its own minor and this many before it. */
const OLDER_MINORS = 3;

/** The minor of the Operator, where Git pins it. */
function operatorMinor(index: ObjectIndex): number | undefined {
  const charts = index.ofType(HELM_RELEASE).map((one) => at(one, 'spec', 'chart', 'spec'));
  const chart = charts.find((one) => textAt(one, 'chart') === 'knative-operator');
  const deployment = index.ofType('apps/Deployment').find(({ metadata }) => metadata.name === 'knative-operator');
  const version = textAt(chart, 'version') ?? textAt(deployment, 'metadata', 'labels', 'app.kubernetes.io/version');
  const minor = /^v?1\.(\d+)(\.[\dx*]+)?$/.exec(version ?? '')?.[1];
  return minor === undefined ? undefined : Number(minor);
}

const versionUnavailable: Rule = {
  id: 'knative/version-not-available',
  severity: 'error',
  summary: 'The Knative Operator has no release of the version that it is asked for.',
  types: [OPERATOR_SERVING, OPERATOR_EVENTING],
  *check(object, { index }) {
    const version = at(object, ...VERSION) ?? '';
    if (typeof version !== 'string') {
      const message = `The version is ${toText(version)} and not text, which the API server refuses.`;
      yield { field: VERSION, message, fix: "Put it in quotes, as in '1.20'." };
    }
    if (typeof version !== 'string' || listAt(object, 'spec', 'manifests').length > 0) return;

    const minor = /^1\.(\d+)(\.\d+)?$/.exec(version)?.[1];
    const newest = index.derive(operatorMinor);
    if (/^v\d/.test(version)) {
      const message = `The Operator finds no release called '${version}', and installs nothing.`;
      yield { field: VERSION, message, fix: `Write '${version.slice(1)}'.` };
    } else if (minor && newest !== undefined && (Number(minor) > newest || Number(minor) < newest - OLDER_MINORS)) {
      yield {
        field: VERSION,
        message: `Operator 1.${newest} supports Knative 1.${Math.max(0, newest - OLDER_MINORS)} to 1.${newest}, so it cannot install ${version}.`,
        fix: 'Move the Operator and Knative together, or use a KnativeUpgrade.',
      };
    }
  },
};

const versionUnpinned: Rule = {
  id: 'knative/version-not-pinned',
  severity: 'warning',
  summary: 'Knative has no fixed version, so it moves whenever its Operator does.',
  types: versionUnavailable.types,
  *check(object) {
    if (!['', 'latest'].includes(toText(at(object, ...VERSION) ?? '')) || listAt(object, 'spec', 'manifests')[0])
      return;
    yield {
      field: VERSION,
      message: 'Upgrading the Operator upgrades Knative too, and stops all reconciling if that is more than one minor.',
      fix: "Set 'version' to the minor that the cluster runs, such as '1.22'.",
    };
  },
};

function ingressClassOf(serving: KubeObject): string | undefined {
  return ['network', 'config-network']
    .flatMap((name) => ['ingress-class', 'ingress.class'].map((key) => textAt(serving, 'spec', 'config', name, key)))
    .find(Boolean);
}

const ingressClass: Rule = {
  id: 'knative/ingress-class',
  severity: 'error',
  summary: "Kourier or Contour is enabled, but Knative's ingress class still names another ingress.",
  types: [OPERATOR_SERVING],
  *check(serving, { index }) {
    const isOn = (name: string): boolean => at(serving, 'spec', 'ingress', name, 'enabled') === true;
    const enabled = ['kourier', 'contour'].find(isOn);
    const given = ingressClassOf(serving);
    const [used = ''] = (given ?? 'istio').split('.');
    if (!enabled || isOn(used) || index.get('core/ConfigMap', serving.metadata.namespace, 'config-network')) return;
    yield {
      field: ['spec', 'ingress', enabled],
      // The class may belong to an ingress that is installed by other means.
      severity: given ? 'warning' : 'error',
      message: `Routes go to the ingress '${used}', which is not enabled here, so they stay IngressNotConfigured.`,
      fix: `Set 'spec.config.network.ingress-class' to '${enabled}.ingress.${NETWORKING_DOMAIN}'.`,
    };
  },
};

export const operatorRules: readonly Rule[] = [versionUnavailable, versionUnpinned, ingressClass];
