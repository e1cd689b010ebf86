import { ApiObject, App, Chart } from 'cdk8s';
import type { KubeObject } from '../../lib/kube/object';
import { renderPlain } from './render-plain';

/** The releases of cdk8s whose `toJson` we have compared with `renderPlain`. Run its tests before adding one. */
const KNOWN_VERSIONS = /^2\.70\.\d+$/;

const STOCK_TO_JSON = ApiObject.prototype.toJson;

let agrees: boolean | undefined;

/** An object's current `toJson`, as a function that is not affected when that method is replaced later. */
export function rendererOf(apiObject: ApiObject): () => KubeObject {
  const { toJson } = apiObject;
  if (toJson !== STOCK_TO_JSON) return () => toJson.call(apiObject);
  return () => (canRenderPlain() && renderPlain(apiObject)) || toJson.call(apiObject);
}

function canRenderPlain(): boolean {
  // With this variable, cdk8s keeps the keys in the order of the code, and `renderPlain` does not.
  if (process.env.CDK8S_DISABLE_SORT) return false;
  agrees ??= KNOWN_VERSIONS.test(cdk8sVersion()) && agreesOnSample();
  return agrees;
}

/** jsii stamps each class with the version of its package, which works in a bundle too. */
function cdk8sVersion(): string {
  return String(Reflect.get(ApiObject, Symbol.for('jsii.rtti'))?.version);
}

/** Catches a patch release, or a locally patched cdk8s, that sorts, drops or adds fields differently. */
function agreesOnSample(): boolean {
  try {
    const chart = new Chart(new App(), 'sample', { namespace: 'sample', labels: { z: 'z' } });
    const spec = { b: [{ z: 1, a: null }, null, [], {}], B: '', 10: 0, 9: false, a: { z: undefined }, empty: [] };
    const samples = [{}, { name: 'a', labels: { a: '' }, annotations: { z: 'z', a: 'a' } }, { finalizers: ['a'] }];
    return samples.every((metadata, position) => {
      const sample = new ApiObject(chart, `${position}`, {
        spec,
        metadata,
        kind: 'Sample',
        data: {},
        apiVersion: 'v1',
      });
      return JSON.stringify(renderPlain(sample)) === JSON.stringify(STOCK_TO_JSON.call(sample));
    });
  } catch {
    return false;
  }
}
