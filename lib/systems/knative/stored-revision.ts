import { ensureMap, type Json, listAt, mapAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { containersOf } from '../../kube/pod-template';
import { essence, fill } from '../../kube/stored';
import { writeDefaults } from './container-defaults';
import type { KnativeCluster } from './settings';

/** A revision's template as Knative stores it, so that writing out a default is no change. */
export function storedRevision(object: KubeObject, cluster?: KnativeCluster): Json | undefined {
  const template = structuredClone(mapAt(object, 'spec', 'template') ?? {});
  const pod = ensureMap(template, 'spec');
  writeDefaults(pod, cluster);
  fill(pod, { containerConcurrency: 0, enableServiceLinks: false, timeoutSeconds: 300 });
  for (const [container] of containersOf(pod)) {
    fill(mapAt(container, 'readinessProbe', 'tcpSocket'), { port: 0 });
    for (const port of listAt(container, 'ports')) fill(port, { protocol: 'TCP' });
  }
  return essence(template);
}
