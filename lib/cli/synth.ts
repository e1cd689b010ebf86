import { readProject } from '../commands/shared/config';
import { draftProject } from '../commands/shared/draft';
import { reportIgnored } from '../commands/shared/ignored';
import {
  appFailed,
  countFiles,
  fileChanges,
  filesToCommit,
  listChanges,
  printJson,
  warnOfDifferences,
} from './changes';
import type { Command } from './command';

export const command: Command = {
  operands: '',
  minOperands: 0,
  maxOperands: 0,
  description: [
    "Runs the app of cdk8s.yaml. It gives the same bytes as 'cdk8s synth', but changes the output only",
    'if the app succeeds, touches only files that differ, and removes only files that it wrote.',
  ].join('\n'),
  flags: { verify: { help: 'Write nothing, and exit with 1 if the output or the lock is stale, or ignored by Git' } },
  formats: ['text', 'json'],
  examples: ['rollouts synth', 'rollouts synth --verify'],

  async run(call, io) {
    const project = readProject(io.cwd);
    const draft = await draftProject(project, io);
    if (!draft) return appFailed(call.format, io);
    const files = fileChanges(project, draft);
    const isStale = call.has('verify') && files.length > 0;
    if (!call.has('verify')) await draft.write();
    warnOfDifferences(project, draft, io);
    const ignored = reportIgnored(filesToCommit(project, draft), call.has('verify') ? 'error' : 'warning', io);
    const ok = !isStale && !(call.has('verify') && ignored.length > 0);

    if (call.format === 'json') printJson(io, { ok, files, ignored: ignored.length > 0 ? ignored : undefined });
    else if (files.length === 0)
      io.out(`The output is up to date${ignored.length > 0 ? `, but Git ignores ${countFiles(ignored)}` : ''}.\n`);
    else if (!isStale) io.out(`Synthesized. ${countFiles(files)} changed:\n${listChanges(files)}`);
    else io.out(`The output is stale. 'rollouts synth' would change ${countFiles(files)}:\n${listChanges(files)}`);
    return ok ? 0 : 1;
  },
};
