import { at, textAt } from '../../base/json';
import { append } from '../../base/maps';
import { identity, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { configReferences } from '../../kube/pod-template';
import { currentCanaries, hasPrimary, targetOf } from './canary';
import { CONFIG_TRACKING } from './names';
import type { WithFlagger } from './settings';

const TRACKED_SECRETS = ['Opaque', 'kubernetes.io/basic-auth', 'kubernetes.io/ssh-auth', 'kubernetes.io/tls'];

/** The Canaries that make a primary copy of a ConfigMap or a Secret. */
export function trackersOf(
  config: KubeObject | undefined,
  { index, cluster }: { index: ObjectIndex; cluster: WithFlagger },
): readonly KubeObject[] {
  if (!config || cluster.flagger?.configTracking === false) return [];
  if (textAt(config, 'metadata', 'annotations', CONFIG_TRACKING)?.startsWith('disable')) return [];
  if (!TRACKED_SECRETS.includes(textAt(config, 'type') ?? 'Opaque')) return [];
  return index.derive(canariesByConfig).get(identityOf(config)) ?? [];
}

function canariesByConfig(index: ObjectIndex): Map<string, KubeObject[]> {
  const users = new Map<string, KubeObject[]>();
  for (const canary of currentCanaries(index).filter(hasPrimary)) {
    const references = configReferences(at(targetOf(canary, index), 'spec', 'template', 'spec'));
    const configs = references.map(({ kind, name }) => identity(`core/${kind}`, canary.metadata.namespace, name));
    for (const config of new Set(configs)) append(users, config, canary);
  }
  return users;
}
