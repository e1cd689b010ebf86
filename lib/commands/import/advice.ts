import { counted } from '../../base/counted';
import { describe, type KubeObject } from '../../kube/object';
import { isEncrypted } from '../../kube/transform';
import { isWorkload } from './owners';
import type { Program } from './program';
import { CHARTS_FOLDER } from './source-files';

export interface Circumstances {
  /** The main file, as the user named it. */
  readonly out: string;
  readonly isSplit: boolean;
  /** cdk8s.yaml already names the main file. */
  readonly isRun: boolean;
  /** The objects that got their namespace from the flag. */
  readonly placed: ReadonlySet<KubeObject>;
}

/** What the user should know or do next. The note that matters most comes last, where it is seen. */
export function adviceOn(program: Program, { out, isSplit, isRun, placed }: Circumstances): string[] {
  const { automations, carried, images, needsPostBuild } = program;
  const objects = program.charts.flatMap(({ plan }) => plan.objects);
  const workloads = objects.filter(isWorkload).length;
  const homeless = carried.filter(({ rule }) => rule === 'flux/namespace-missing').length;
  const encrypted = objects.filter(isEncrypted);
  const altered = encrypted.filter((one) => placed.has(one) || carried.some(({ input }) => input.object === one));
  return [
    automations.length > 0 &&
      "Image tags are now in the lock. Check that your ImageUpdateAutomation's path includes the lock and the output.",
    images.locked.size > 0 &&
      `The first synth copies the tags of ${counted(images.locked.size, 'image')} to the lock. Change them with 'rollouts set-image'.`,
    images.mixed.length > 0 &&
      `These images are used with several tags, so their tags stay in the code: ${images.mixed.join(', ')}.`,
    encrypted.length > 0 &&
      "Some objects are encrypted. If Flux takes its SOPS key from a Secret, name that in 'flux.decryption.secret'.",
    encrypted.length > 0 &&
      (isSplit
        ? `Edit the encrypted objects with 'sops', in ${CHARTS_FOLDER}/*.sops.yaml. If it reports a MAC mismatch, the import has changed the object or the order of its keys: run 'sops --rotate --in-place --ignore-mac FILE' once.`
        : `'sops' cannot edit the encrypted objects inside ${out}. Keep their files, and load each with the 'path' prop of Manifests, in place of 'yaml'.`),
    altered.length > 0 &&
      `A namespace or a waiver is added to ${altered.map(describe).join(', ')}, so 'sops' reports a MAC mismatch for the output. Flux does not check the MAC. To keep it valid, make the change in the original with 'sops edit', and import again.`,
    needsPostBuild &&
      "The YAML has Flux variables. Copy 'postBuild' from your Kustomization to the app's 'flux' prop. Synth warns until you do.",
    !isRun && `${out} is a complete app. To synthesize it, name it in the 'app' line of cdk8s.yaml.`,
    !isSplit &&
      workloads > 1 &&
      `There are ${workloads} workloads, and a failed release blocks its whole chart. Add --split for a chart and a file for each, with the images under the lock.`,
    homeless > 0 &&
      `Flux cannot apply ${counted(homeless, 'object')} with no namespace. Import again with --namespace NAME --force.`,
  ].filter((note) => typeof note === 'string');
}
