import { ApiObject, JsonPatch } from 'cdk8s';
import type { Construct } from 'constructs';
import { at, ensureMap, type Json, type JsonObject } from '../../lib/base/json';
import type { KubeObject } from '../../lib/kube/object';
import { isEncrypted, merge } from '../../lib/kube/transform';
import type { Marker } from '../../lib/sources/files/read-manifests';
import { LOADED_MARKERS } from '../core/images';

/** An object from YAML. cdk8s's own rendering would sort its keys, drop its nulls and lose Flux's markers. */
export class LoadedObject extends ApiObject {
  private readonly changes: ((object: KubeObject) => KubeObject)[] = [];

  /** `markers` include the original value of each marked field. */
  constructor(
    scope: Construct,
    id: string,
    private readonly manifest: KubeObject,
    private readonly markers: readonly (Marker & { readonly value?: Json })[],
  ) {
    const { apiVersion, kind, metadata } = manifest;
    super(scope, id, { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } });
  }

  override addJsonPatch(...operations: JsonPatch[]): void {
    this.changes.push((object) => JsonPatch.apply(object, ...operations));
  }

  addMergePatch(patch: JsonObject): void {
    this.changes.push((object) => {
      merge(object, patch);
      return object;
    });
  }

  override toJson(): KubeObject {
    const object = this.changes.reduce((changed, change) => change(changed), this.withAddedMetadata());
    // Drop the marker of a changed value, or Flux would overwrite the change.
    const unchanged = this.markers.filter(({ field, value }) => at(object, ...field) === value);
    LOADED_MARKERS.set(this, unchanged);
    return object;
  }

  private withAddedMetadata(): KubeObject {
    const object = structuredClone(this.manifest);
    const { labels = {}, ...added }: JsonObject = this.metadata.toJson();
    const { labels: ofChart } = this.chart;
    for (const [key, value] of Object.entries(labels ?? {})) {
      const keepsOwn = isEncrypted(object) || at(object, 'metadata', 'labels', key) !== undefined;
      if (!(keepsOwn && ofChart[key] === value)) ensureMap(object, 'metadata', 'labels')[key] = value;
    }
    merge(object.metadata, added);
    return object;
  }
}
