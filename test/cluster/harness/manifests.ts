import { type KubeObject, ref } from './objects';

/** The smallest Deployment, whose pods have the label `app: NAME` and ask for 100 millicores. */
export function deployment(name: string, namespace: string, image = 'app:1', spec: object = {}): KubeObject {
  const labels = { app: name };
  const containers = [{ name: 'main', image, resources: { requests: { cpu: '100m' } } }];
  return {
    ...ref('apps/v1/Deployment', name, namespace),
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } }, ...spec },
  };
}

/** The smallest Job, which does not retry. The parts are merged over its container, its pod's spec and its spec. */
export function job(
  name: string,
  namespace: string,
  parts: { container?: object; pod?: object; spec?: object } = {},
): KubeObject {
  const containers = [{ name: 'main', image: 'task:1', ...parts.container }];
  return {
    ...ref('batch/v1/Job', name, namespace),
    spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers, ...parts.pod } }, ...parts.spec },
  };
}
