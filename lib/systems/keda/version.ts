import { textAt } from '../../base/json';
import type { ObjectIndex } from '../../kube/object-index';
import { HELM_RELEASE } from '../flux/names';

/** The minor version of KEDA 2, where the objects install it: as its operator's Deployment, or as its Helm chart. */
export function kedaMinor(index: ObjectIndex): number | undefined {
  const versions = [
    ...index
      .ofType('apps/Deployment')
      .filter(({ metadata }) => metadata.name === 'keda-operator')
      .map((operator) => textAt(operator, 'metadata', 'labels', 'app.kubernetes.io/version')),
    ...index
      .ofType(HELM_RELEASE)
      .filter((release) => textAt(release, 'spec', 'chart', 'spec', 'chart') === 'keda')
      .map((release) => textAt(release, 'spec', 'chart', 'spec', 'version')),
  ];
  const [, minor] = /^[v~]?2\.(\d+)\./.exec(versions[0] ?? '') ?? [];
  return minor === undefined ? undefined : Number(minor);
}
