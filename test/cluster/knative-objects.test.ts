import { beforeAll, expect, test } from 'vitest';
import { synthEveryProp } from '../constructs/knative/every-prop';
import { freshNamespace, kube } from './harness';

// The CRDs are real, but Knative's webhook does not run here.

const objects = synthEveryProp().objects.filter(({ apiVersion }) => /knative|istio|gateway/.test(apiVersion));

let namespace: string;
beforeAll(async () => {
  namespace = await freshNamespace('knative');
});

test.for(objects)('$kind $metadata.name passes a strict apply whole, and a second changes nothing', async (object) => {
  const moved = { ...object, metadata: { ...object.metadata, namespace } };

  const first = await kube.apply(moved);
  const second = await kube.apply(moved, { force: false });

  expect(first).toMatchObject(moved);
  expect(second).toEqual(first);
});
