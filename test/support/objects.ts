import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';

/** A plain object of a type such as `v1/Secret` or `apps/v1/Deployment`. */
export function manifest(type: string, name: string, { metadata = {}, ...rest } = {}) {
  const [, apiVersion, kind] = /^(.*)\/(.+)$/.exec(type) ?? [];
  return { apiVersion, kind, metadata: { name, ...metadata }, ...rest };
}

/** Declares such an object. Its id is its name unless given. */
export function add(scope: Construct, type: string, name: string, { id = name, ...content } = {}) {
  return new ApiObject(scope, id, manifest(type, name, content));
}

/** The part of a workload that holds one container. */
export function running(container: object, spec: object = {}) {
  return { spec: { template: { spec: { containers: [{ name: 'main', image: 'app:1', ...container }] } }, ...spec } };
}
