import type { ObjectRef } from './object-ref';

/** With no name, it means every object of the kind in its namespace. */
export type GrantTarget = Omit<ObjectRef, 'name' | 'kind'> & { readonly name?: string };

/** The RBAC verbs that are needed on one target. */
export type Grant = readonly [target: GrantTarget, ...verbs: string[]];

/** What it takes to create, update and delete an object by server-side apply. */
export const MANAGE: readonly string[] = ['get', 'create', 'patch', 'delete'];

export function subresourceOf(ref: ObjectRef, subresource: 'scale' | 'status'): GrantTarget {
  return { ...ref, resource: `${ref.resource}/${subresource}` };
}
