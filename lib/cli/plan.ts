import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { CliError } from '../base/errors';
import { stringifyJson } from '../base/json-text';
import { renderMarkdown } from '../commands/plan/markdown';
import { planAgainst } from '../commands/plan/plan-against';
import { hasChanges, type Report } from '../commands/plan/report';
import { renderText } from '../commands/plan/text';
import type { Io } from '../commands/shared/io';
import { CLUSTER_FLAGS, clusterOf } from './cluster-flags';
import type { Command } from './command';

export const command: Command = {
  operands: '[PATH]',
  minOperands: 0,
  maxOperands: 1,
  description:
    'Compares the YAML under PATH (default: .) with the base, and prints what the change will do in the cluster:\n' +
    'what runs, restarts and is deleted, and in which order. It reads only files and Git, never a cluster.',
  flags: {
    base: { value: 'REF_OR_DIR', help: 'The git ref or the folder to compare with (default: HEAD)' },
    ...CLUSTER_FLAGS,
    'requests-per-minute': {
      value: 'N',
      help: "The expected traffic, to estimate how long a metric with 'confidence' takes",
    },
    'exit-code': { help: 'Exit with 1 if anything changes, even if the plan cannot show the change' },
  },
  formats: ['text', 'markdown', 'json'],
  examples: ['rollouts plan', 'rollouts plan --base origin/main --format markdown'],
  run(call, io) {
    const { cwd } = io;
    const [path = '.'] = call.operands;
    if (!existsSync(resolve(cwd, path)))
      throw new CliError(`There is no file or folder '${path}'.`, "Check the path, or run 'rollouts synth' first.");
    const requestsPerMinute = rateOf(call.value('requests-per-minute'));
    const report = planAgainst(call.value('base') ?? 'HEAD', path, io, {
      cluster: clusterOf(call, io),
      requestsPerMinute,
    });
    io.out(render(report, call.format, io));
    const hasErrors = report.findings.some(({ severity }) => severity === 'error');
    return hasErrors || (call.has('exit-code') && hasChanges(report)) ? 1 : 0;
  },
};

function rateOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,12}(\.\d+)?$/.test(text) && Number(text) > 0) return Number(text);
  throw new CliError(
    `--requests-per-minute must be a number above 0, not '${text}'.`,
    'Give the load of the canary and the stable version together, such as 600.',
  );
}

function render(report: Report, format: string, { hasColor, isTerminal, columns }: Io): string {
  if (format === 'json') return `${stringifyJson(report, undefined, 2)}\n`;
  if (format === 'markdown') return renderMarkdown(report);
  return renderText(report, { hasColor, width: isTerminal ? Math.min(columns || 100, 120) : Infinity });
}
