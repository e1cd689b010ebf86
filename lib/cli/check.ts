import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { counted } from '../base/counted';
import { CliError } from '../base/errors';
import { repositoryTopOf } from '../base/paths';
import { applyBaseline, writeBaseline } from '../commands/check/baseline';
import { checkRepository } from '../commands/check/check';
import { explain } from '../commands/check/explain';
import { asGithub, asJson, asSarif } from '../commands/check/formats';
import { noteOnUnread, withEntryProblems } from '../commands/check/projects';
import type { Report } from '../commands/check/report';
import { pathsAround, scopeOf } from '../commands/check/scope';
import { asText } from '../commands/check/text';
import { readProject } from '../commands/shared/config';
import type { Io } from '../commands/shared/io';
import { printable } from '../commands/shared/terminal';
import { loadBase } from '../sources/base-commit';
import { readStream } from '../sources/files/read-stream';
import { ReadCache } from '../sources/folders/read-cache';
import { type Repository, readRepository, type Unchecked } from '../sources/read-repository';
import type { Cluster } from '../systems/cluster';
import { CLUSTER_FLAGS, clusterOf } from './cluster-flags';
import type { Call, Command } from './command';

export const command: Command = {
  operands: '[PATH…]',
  minOperands: 0,
  maxOperands: Infinity,
  description:
    'Finds what would fail in the cluster, offline, in any YAML. It follows Flux Kustomizations and overlays.\n' +
    "A PATH is a file, a folder, or '-' for standard input. The default is the working directory.",
  flags: {
    base: { value: 'REF_OR_DIR', help: 'Also check the change since this git ref or folder' },
    project: { help: 'Read the whole repository, and report only what concerns the project in this folder' },
    ...CLUSTER_FLAGS,
    crds: { value: 'DIR', help: 'Check custom resources against the CRDs in this folder or file too' },
    baseline: { value: 'FILE', help: 'Hide the findings that this file lists' },
    'write-baseline': { value: 'FILE', help: 'Write all findings to this file, and exit with 0' },
    unchecked: { help: 'List everything that could not be checked, not just the first few' },
    explain: { value: 'RULE', help: 'Describe a rule, and check nothing' },
  },
  formats: ['text', 'json', 'sarif', 'github'],
  examples: [
    'rollouts check --base origin/main',
    'rollouts check --project --base HEAD',
    'rollouts check clusters/production --set flux.version=2.9',
    'helm template ./chart | rollouts check -',
  ],

  async run(call, io) {
    const rule = call.value('explain');
    if (rule !== undefined) {
      io.out(explain(rule, call.format));
      return 0;
    }

    if (call.has('project') && call.operands.length > 0)
      throw new CliError('--project reads the whole repository, and takes no path.', 'Remove the path, or the flag.');
    const project = call.has('project') ? readProject(io.cwd) : undefined;
    const paths = project ? pathsAround(project) : call.operands.length > 0 ? call.operands : ['.'];
    const missing = paths.find((path) => path !== '-' && !existsSync(resolve(io.cwd, path)));
    if (missing !== undefined) throw new CliError(`There is no file or folder '${missing}'.`, 'Check the path.');
    const cache = new ReadCache();
    const [cluster, base] = [withCrds(clusterOf(call, io), call, io), baseOf(call, paths, io, cache)];
    const stdin = paths.includes('-') ? await readStream(process.stdin) : undefined;
    const repository = readRepository(paths, { cwd: io.cwd, env: io.env, stdin, cache });
    const unchecked = [...repository.unchecked, ...(base?.unread ?? [])];
    const scope = project && scopeOf(project, repository, base?.repository, io);
    const found = checkRepository(
      withEntryProblems({ ...repository, unchecked }, io),
      cluster,
      base?.repository,
      scope,
    );

    const report = withBaseline(found, call, io);
    io.out(format(report, call, io));
    // Annotations only count what is unchecked.
    if (call.format === 'github' && call.has('unchecked')) {
      for (const { file, reason } of fromTop(report, io).unchecked)
        io.err(`unchecked: ${printable(`${file}: ${reason}`)}\n`);
    }
    const note = noteOnUnread(repository, io);
    if (note) io.err(`note: ${note}\n`);
    if (found.objects + found.findings.length + found.unchecked.length === 0) {
      io.err(`warning: There are no Kubernetes objects in ${paths.join(', ')}.\n`);
    }
    return report.findings.some(({ severity }) => severity === 'error') ? 1 : 0;
  },
};

function withCrds(cluster: Cluster, call: Call, { cwd }: Io): Cluster {
  const crds = call.value('crds') ?? cluster.crds;
  return crds === undefined ? cluster : { ...cluster, crds: resolve(cwd, crds) };
}

/** The repository at the base, and the changes since then that cannot be read. */
function baseOf(
  call: Call,
  paths: readonly string[],
  { cwd, env }: Io,
  cache: ReadCache,
): { repository: Repository; unread: Unchecked[] } | undefined {
  const base = call.value('base');
  if (base === undefined) return undefined;
  if (paths.includes('-'))
    throw new CliError('Standard input has no earlier version.', 'Save it to a file, or drop --base.');
  return loadBase(base, paths, cwd, (before) => ({
    repository: readRepository(before.paths, { cwd: before.cwd, env, cache }),
    // To list the changed files reads all files, which only a submodule makes necessary.
    unread: (before.hasSubmodules ? before.changedFiles() : []).flatMap(({ file, obstacle }) =>
      obstacle ? { file, reason: obstacle } : [],
    ),
  }));
}

function withBaseline(found: Report, call: Call, io: Io): Report {
  const written = call.value('write-baseline');
  if (written !== undefined) {
    writeBaseline(found, written, io.cwd);
    io.err(`Wrote ${counted(found.findings.length, 'finding')} to ${written}.\n`);
  }
  const file = written ?? call.value('baseline');
  if (file === undefined) return found;
  const { report, stale } = applyBaseline(found, file, io.cwd);
  if (stale > 0)
    io.err(
      `note: ${file} lists ${counted(stale, 'finding')} not seen here. --write-baseline removes fixed findings.\n`,
    );
  return report;
}

function format(report: Report, call: Call, io: Io): string {
  if (call.format === 'json') return asJson(report);
  if (call.format === 'sarif') return asSarif(fromTop(report, io), require('cdk8s-rollouts/package.json').version);
  return call.format === 'github' ? asGithub(fromTop(report, io)) : asText(report, io.hasColor, call.has('unchecked'));
}

/** GitHub finds a file by its path from the top of the repository, wherever the command has run. */
function fromTop(report: Report, { cwd }: Io): Report {
  const top = repositoryTopOf(cwd);
  if (top === undefined || top === cwd) return report;
  const moved = <T extends { file: string }>(one: T): T => ({
    ...one,
    file: relative(top, resolve(cwd, one.file)).replaceAll('\\', '/'),
  });
  return { ...report, findings: report.findings.map(moved), unchecked: report.unchecked.map(moved) };
}
