import { CliError } from '../base/errors';
import { suggest } from '../base/suggest';
import { readProject } from '../commands/shared/config';
import { chooseTree, noSuch } from '../commands/shared/output';
import { parseImage } from '../kube/image';
import { type Lock, type LockEdit, readLock, readLocks } from '../lock';
import { versionText } from '../synth/images/pins';
import { appFailed } from './changes';
import type { Call, Command } from './command';
import { ENVIRONMENT } from './environment';
import { draftEdits, type Outcome, writeEdits } from './lock-edit';

type SetImage = Extract<LockEdit, { type: 'set-image' }>;

export const command: Command = {
  operands: '[REPO:TAG…]',
  minOperands: 0,
  maxOperands: Infinity,
  description: [
    'Sets the tag of each image that the app writes with no tag: records it in the lock, and synthesizes.',
    'With --from, give repositories without tags, or none to copy all. It does not commit.',
  ].join('\n'),
  flags: {
    hold: { help: 'Keep this tag whatever Flux picks, until the next set-image without --hold' },
    from: { value: 'NAME', help: 'Copy the tags that this environment has' },
    environment: ENVIRONMENT,
  },
  formats: ['text', 'json'],
  examples: [
    'rollouts set-image ghcr.io/acme/web:1.5.0',
    'rollouts set-image ghcr.io/acme/web:1.4.0 --hold',
    'rollouts set-image --from staging --environment production',
  ],

  async run(call, io) {
    const project = readProject(io.cwd);
    const from = call.value('from');
    const versions = from === undefined ? given(call) : copied(call, from, readLocks(project.folder));
    const { environment } = chooseTree(project, call.value('environment'));
    if (from === environment)
      throw new CliError(`'${from}' cannot be copied to itself.`, 'Name the target with --environment.');
    const before = readLock(project.folder, environment);

    let edits = versions.map((version): SetImage => ({ ...version, hold: call.has('hold') }));
    let draft = await draftEdits(project, environment, edits, io);
    if (!draft) return appFailed(call.format, io);

    const used = draft.ownTrees.flatMap(({ lockedImages }) => lockedImages);
    const unused = edits.find(({ repository }) => !used.includes(repository));
    if (unused) {
      edits = edits.filter(({ repository }) => used.includes(repository));
      if (call.operands.length > 0 || edits.length === 0) throw notUsed(unused.repository, used);
      // The other environment runs more than this one. The app's warnings were shown the first time.
      draft = await draftEdits(project, environment, edits, { ...io, err: () => {} });
      if (!draft) return appFailed(call.format, io);
    }
    return writeEdits(project, draft, outcomeOf(environment, edits, before), call, io);
  },
};

function given({ operands }: Call): SetImage[] {
  if (operands.length === 0)
    throw new CliError("'set-image' needs REPO:TAG or --from.", "See 'rollouts set-image --help'.");
  const seen = new Set<string>();
  return operands.map((operand) => {
    const { repository, tag, digest } = parseImage(operand) ?? {};
    if (!repository || !tag) {
      throw new CliError(`'${operand}' is not an image with a tag.`, 'Write REPO:TAG or REPO:TAG@sha256:DIGEST.');
    }
    if (seen.has(repository)) throw new CliError(`'${repository}' is given twice.`, 'Give it once.');
    seen.add(repository);
    return { type: 'set-image', repository, tag, digest };
  });
}

function copied({ operands }: Call, from: string, locks: ReadonlyMap<string, Lock>): SetImage[] {
  const images = locks.get(from)?.images;
  if (!images?.size) {
    const others = [...locks].flatMap(([name, lock]) => (lock.images.size > 0 ? name : []));
    throw noSuch(`The lock has no images for '${from}'.`, from, others);
  }
  return [...new Set(operands.length > 0 ? operands : images.keys())].map((repository) => {
    const image = images.get(repository);
    if (!image)
      throw noSuch(`'${from}' has no repository '${repository}' in the lock.`, repository, [...images.keys()]);
    return { type: 'set-image', repository, tag: image.tag, digest: image.digest };
  });
}

function notUsed(repository: string, used: readonly string[]): CliError {
  // Repositories share a long prefix, so only the last part can tell a typo from another service.
  const lastPart = (name: string): string => name.slice(name.lastIndexOf('/') + 1);
  const near = suggest(lastPart(repository), used.map(lastPart));
  const meant = used.find((one) => lastPart(one) === near);
  const otherwise = 'An image that has a tag in the code is left alone: remove the tag, or change it there.';
  return new CliError(
    `No object has the image '${repository}' without a tag. Nothing was changed.`,
    meant ? `Did you mean '${meant}'? ${otherwise}` : otherwise,
  );
}

function outcomeOf(environment: string, edits: readonly SetImage[], before: Lock): Outcome {
  const lines: string[] = [];
  const images = edits.map((edit) => {
    const { repository, hold } = edit;
    const old = before.images.get(repository);
    const [from, to] = [old ? versionText(old) : null, versionText(edit)];
    const held = hold ? ', held' : old?.hold ? ', no longer held' : '';
    lines.push(`${repository}: ${from === to ? `stays at ${to}` : `${from ?? 'no tag'} -> ${to}`}${held}`);
    if (old?.policy && !hold)
      lines.push("Flux follows this image, and will commit its policy's choice. --hold stops that.");
    return { repository, from, to, hold };
  });
  return { lines, fields: { environment, images } };
}
