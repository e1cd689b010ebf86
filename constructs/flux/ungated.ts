import { ApiObject, type ApiObjectProps, App, Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { toKebabCase } from '../../lib/base/names';
import { FLUX_SYSTEM } from '../../lib/systems/flux/names';
import { NEEDS_GITOPS_APP, refuse, report } from '../core/check';
import { type Entry, render } from '../core/collect';
import { defineNote, isUnderGitOpsApp } from '../core/notes';
import type { FluxOptions } from './flux-options';
import type { FollowOptions } from './follow-options';
import type { ImageUpdateOptions } from './image-update-options';

// Objects that tell Flux what to do belong to no chart: no gate holds them, and they hold no gate.

/** How Flux applies what belongs to the whole app. */
export interface AppLayout {
  readonly environment?: string;
  readonly flux: FluxOptions;
  readonly follows?: FollowOptions;
  readonly imageUpdates?: ImageUpdateOptions | false;
}

/** On a `GitOpsApp`. */
export const APP_LAYOUT = defineNote<AppLayout>('layout');

/** cdk8s wants a chart around every object, so this one gets a chart that is never synthesized. */
export function declareUngated(
  author: IConstruct,
  manifest: Omit<ApiObjectProps, 'metadata'>,
  givenName?: string,
): ApiObject {
  const { environment, flux } = appLayoutOf(author);
  const name = [`${flux.namePrefix ?? ''}${environment ?? ''}`.replace(/-$/, ''), toKebabCase(author.node.path)];
  const metadata = {
    name: givenName ?? (name.filter(Boolean).join('-') || 'unnamed'),
    namespace: flux.namespace ?? FLUX_SYSTEM,
  };
  return new ApiObject(new Chart(new App(), 'flux'), 'Resource', { ...manifest, metadata } as ApiObjectProps);
}

/** The entry of such an object, or none if it cannot be rendered. */
export function renderUngated(author: IConstruct, apiObject: ApiObject): Entry[] {
  const rendered = render(apiObject);
  if ('object' in rendered) return [{ object: rendered.object, source: author }];
  report(author, { rule: 'synth/cannot-render', ...rendered });
  return [];
}

/** Says whether a construct is in a `GitOpsApp`, and reports it if not. */
export function checkApp(construct: IConstruct, why: string): boolean {
  if (isUnderGitOpsApp(construct)) return true;
  refuse(construct, {
    rule: 'flux/needs-gitops-app',
    message: `${why}, which needs GitOpsApp.`,
    fix: NEEDS_GITOPS_APP,
  });
  return false;
}

export function appLayoutOf(construct: IConstruct): AppLayout {
  return APP_LAYOUT.get(construct.node.root) ?? { flux: {} };
}
