import { at, formatPath, type JsonObject, mapAt, textAt } from '../../base/json';
import { IMAGE_GROUP } from '../../kube/api-groups';
import { parseImage } from '../../kube/image';
import { imageSites } from '../../kube/image-sites';
import { type KubeObject, typeOf } from '../../kube/object';
import { jsonPatch } from './diff';
import { type Input, patchCalls } from './express';
import { duration } from './guess';
import { Code, evaluate, type Statement, Variable } from './syntax';

/** An `ImageAutomation` that replaces an ImageRepository, its ImagePolicy and the markers of that policy. */
export interface ImportedAutomation {
  statements(app: Variable, id: string): Statement[];
  readonly name: string;
  readonly isPatched: boolean;
}

/**
 * Turns each policy whose markers all hold one plain tag into a construct. The marked images lose that tag, which synth
 * gives back from the lock; left in the code, it would undo each of Flux's updates.
 */
export function extractAutomations(
  given: readonly Input[],
  exports: object,
): { inputs: Input[]; automations: ImportedAutomation[] } {
  let inputs = [...given];
  const automations: ImportedAutomation[] = [];
  const ofKind = (kind: string): KubeObject[] =>
    given.map(({ object }) => object).filter((object) => typeOf(object) === `${IMAGE_GROUP}/${kind}`);

  for (const repository of ofKind('ImageRepository')) {
    const { name, namespace } = repository.metadata;
    const [policy, ...others] = ofKind('ImagePolicy').filter(
      (one) =>
        textAt(one, 'spec', 'imageRepositoryRef', 'name') === name &&
        (textAt(one, 'spec', 'imageRepositoryRef', 'namespace') ?? one.metadata.namespace) === namespace,
    );
    const image = textAt(repository, 'spec', 'image') ?? '';
    const isAlone = ofKind('ImageRepository').filter((one) => textAt(one, 'spec', 'image') === image).length === 1;
    const freed = policy && others.length === 0 && isAlone ? withoutTags(inputs, image, policy) : undefined;
    const automation = policy && freed && automationFor(repository, policy, freed.tag, exports);
    if (!automation) continue;
    automations.push(automation);
    inputs = freed.inputs.filter(({ object }) => object !== repository && object !== policy);
  }
  return { inputs, automations };
}

function withoutTags(
  inputs: readonly Input[],
  image: string,
  { metadata }: KubeObject,
): { inputs: Input[]; tag: string } | undefined {
  const tags = new Set<string | undefined>();
  const changed = inputs.map((input) => {
    const sites = (object: KubeObject): ReturnType<typeof imageSites> =>
      imageSites(object).filter((site) => site.repository === image);
    const own = input.markers.filter(
      ({ policy }) => policy?.name === metadata.name && policy.namespace === metadata.namespace,
    );
    // An image with no tag would gain one.
    if (sites(input.object).some((site) => !site.hasVersion)) tags.add(undefined);
    if (own.length === 0) return input;

    const object = structuredClone(input.object);
    for (const { field, policy } of own) {
      const key = String(field.at(-1));
      const site = sites(object).find((one) => formatPath(one.field.slice(0, -1)) === formatPath(field.slice(0, -1)));
      const value = textAt(object, ...field) ?? '';
      const isWhole = !policy?.part && site?.field.at(-1) === key && !site.tagKey && !parseImage(value)?.digest;
      const isTag = policy?.part === 'tag' && site?.tagKey === key;
      tags.add(isWhole ? parseImage(value)?.tag : isTag ? value : undefined);
      if (site) site.holder[key] = isWhole ? image : '';
    }
    return { ...input, object, markers: input.markers.filter((marker) => !own.includes(marker)) };
  });
  const [tag] = tags;
  return tag && tags.size === 1 && parseImage(`${image}:${tag}`) ? { inputs: changed, tag } : undefined;
}

function automationFor(
  repository: KubeObject,
  policy: KubeObject,
  initialTag: string,
  exports: object,
): ImportedAutomation | undefined {
  const { name } = policy.metadata;
  const [choice = '', rule] = Object.entries(mapAt(policy, 'spec', 'policy') ?? {})[0] ?? [];
  const spec: JsonObject = mapAt(repository, 'spec') ?? {};
  const props = {
    name,
    repository: spec.image,
    initialTag,
    policy: { [choice]: at(rule, 'range') ?? at(rule, 'order') ?? 'asc' },
    filterTags: at(policy, 'spec', 'filterTags'),
    digestReflectionPolicy: at(policy, 'spec', 'digestReflectionPolicy'),
    interval: duration(spec.interval),
    secret: at(spec, 'secretRef', 'name'),
    serviceAccount: spec.serviceAccountName,
    provider: spec.provider === 'generic' ? undefined : spec.provider,
  };
  const [app, variable] = [new Variable('app'), new Variable(`${name} image`)];
  const create = (scope: Variable, id: string): Statement => ({
    declares: variable,
    code: Code.create('ImageAutomation', Code.of(scope), id, props),
  });
  const made = Object(
    evaluate([{ declares: app, code: Code.create('GitOpsApp') }, create(app, 'trial')], exports).get(variable),
  );

  const patches: Statement[] = [];
  for (const [member, wanted] of Object.entries({ imageRepository: repository, imagePolicy: policy })) {
    const object: KubeObject = made[member].toJson();
    // Refused props leave an object with no spec.
    if (!object.spec) return undefined;
    const calls = patchCalls(jsonPatch(object, wanted));
    if (calls.length > 0)
      patches.push({ code: Code.call([variable, member, 'addJsonPatch'], ...calls), continues: true });
  }
  return { name, isPatched: patches.length > 0, statements: (scope, id) => [create(scope, id), ...patches] };
}
