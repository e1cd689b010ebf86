import { isDeepStrictEqual } from 'node:util';
import { CliError } from '../base/errors';
import { imagesOf } from '../commands/set-image/current';
import { type Decision, decide, editOf, whyItStays } from '../commands/set-image/decide';
import { copiedVersions, givenVersions, guessNames, resolveNames, type Versions } from '../commands/set-image/versions';
import { type Project, readProject } from '../commands/shared/config';
import type { Draft } from '../commands/shared/draft';
import type { Io } from '../commands/shared/io';
import { chooseTree } from '../commands/shared/output';
import { treesOf } from '../commands/synth/environments';
import { type Locks, readLocks } from '../lock';
import { versionText } from '../synth/images/pins';
import { appFailed } from './changes';
import type { Call, Command } from './command';
import { draftAllEdits, type Outcome, writeEdits } from './lock-edit';

export const command: Command = {
  operands: '[REPO:TAG…]',
  minOperands: 0,
  maxOperands: Infinity,
  description: [
    'Sets the tag of an image that your code writes with no tag. It records the tag in the lock and synthesizes,',
    "but does not commit. REPO can be the end of a repository's name, such as 'web', if only one repository",
    'matches. With --from, name repositories without tags, or name none to copy all tags.',
  ].join('\n'),
  flags: {
    hold: { help: 'Pin this tag, so that neither Flux nor an earlier environment replaces it' },
    from: { value: 'NAME', help: 'Copy the tags that this environment has' },
    force: { help: 'With --from, also replace a pinned tag or a newer version' },
    environment: {
      value: 'NAME',
      repeats: true,
      help: 'An environment to change, if the app has several. Can be repeated',
    },
  },
  formats: ['text', 'json'],
  examples: [
    'rollouts set-image ghcr.io/acme/web:1.5.0',
    'rollouts set-image web:1.4.0 --hold',
    'rollouts set-image --from staging --environment prod-eu --environment prod-us',
  ],

  async run(call, io) {
    const project = readProject(io.cwd);
    const locks = readLocks(project.folder);
    const from = call.value('from');
    if (from === undefined && call.has('force')) throw new CliError('--force is only for --from.', 'Remove it.');
    const asked = from === undefined ? givenVersions(call.operands) : copiedVersions(call.operands, from, locks);
    const environments = targetsOf(project, call);

    const isNamed = call.operands.length > 0;
    const options = { hold: call.has('hold'), isCautious: from !== undefined && !call.has('force') };
    const decideFor = (versionsOf: (environment: string) => Versions, isStrict: boolean): Decision[] => {
      const versions = new Map(environments.map((environment) => [environment, versionsOf(environment)]));
      return decide({ ...options, versions, isNamed: isStrict }, locks);
    };

    // Only the app knows which repositories it uses. The lock mostly does too, and then the app runs only once.
    const guessed = decideFor((one) => guessNames(asked, [...imagesOf(locks, one).keys()]), false);
    let printed = '';
    const first = await draftOf(project, environments, guessed, { ...io, err: (text) => (printed += text) }).catch(
      (error) => {
        io.err(printed);
        throw error;
      },
    );
    if (!first) {
      io.err(printed);
      return appFailed(call.format, io);
    }
    const decisions = decideFor((one) => {
      const used = treesOf(first.trees, one).flatMap((tree) => [...tree.lockedImages, ...tree.untaggedImages]);
      return resolveNames(asked, used, isNamed, environments.length > 1 ? ` in ${one}` : '');
    }, isNamed);

    const isAsGuessed = isDeepStrictEqual(decisions, guessed);
    if (isAsGuessed) io.err(printed);
    const draft = isAsGuessed ? first : await draftOf(project, environments, decisions, io);
    if (!draft) return appFailed(call.format, io);
    return writeEdits(project, draft, outcomeOf(environments, decisions, locks), call, io);
  },
};

function targetsOf(project: Project, call: Call): string[] {
  const named = call.has('environment') ? [...new Set(call.values('environment'))] : [undefined];
  const environments = named.map((name) => chooseTree(project, name).environment);
  const from = call.value('from');
  if (from === undefined || !environments.includes(from)) return environments;
  throw new CliError(`'${from}' cannot be copied to itself.`, 'Name the target with --environment.');
}

function draftOf(
  project: Project,
  environments: readonly string[],
  decisions: readonly Decision[],
  io: Io,
): Promise<Draft | undefined> {
  const editsOf = (name: string) => decisions.filter((one) => one.environment === name && !one.skipped).map(editOf);
  return draftAllEdits(project, new Map(environments.map((name) => [name, editsOf(name)])), io);
}

function outcomeOf(environments: readonly string[], decisions: readonly Decision[], locks: Locks): Outcome {
  const lines = decisions.map((one) => `${environments.length > 1 ? `${one.environment}: ` : ''}${describe(one)}`);
  const made = decisions.filter(({ skipped }) => !skipped);
  if (decisions.some(({ skipped }) => skipped === 'held' || skipped === 'earlier'))
    lines.push('--force also replaces a held tag or a later version.');
  if (made.some(({ before, hold }) => before?.policy && !hold))
    lines.push("Flux follows this image, and will commit its policy's choice. --hold stops that.");
  if (made.some(({ environment }) => locks.get(environment)?.follows))
    lines.push("An environment that follows others gets the change with 'rollouts advance'.");

  const results = environments.map((environment) => ({
    environment,
    images: decisions.filter((one) => one.environment === environment).map(fieldsOf),
  }));
  return { lines, fields: { ...(results.length === 1 && results[0]), environments: results } };
}

function fieldsOf({ repository, before, version, hold, skipped }: Decision) {
  const from = before ? versionText(before) : null;
  if (skipped) return { repository, from, to: from, hold: before?.hold === true, skipped };
  return { repository, from, to: versionText(version), hold };
}

function describe(decision: Decision): string {
  if (decision.skipped) return `${decision.repository}: not copied, since it ${whyItStays(decision)}`;
  const { repository, from, to, hold } = fieldsOf(decision);
  const held = hold ? ', held' : decision.before?.hold ? ', no longer held' : '';
  return `${repository}: ${from === to ? `stays at ${to}` : `${from ?? 'no tag'} -> ${to}`}${held}`;
}
