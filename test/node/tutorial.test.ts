import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { kube, ref } from '../cluster/harness';
import { scratchFolder } from '../cluster/harness/processes';
import { startGit } from '../e2e/harness/git';
import { checkout } from '../support/shared';
import { installFlux } from './tutorial/flux-install';
import { comparable, instructionsOf, patternOf } from './tutorial/page';
import { openTerminal } from './tutorial/terminal';

const read = (path: string): string => readFileSync(join(checkout, path), 'utf8');
const instructions = instructionsOf(read('docs/tutorial.md'));
const numbered = instructions.filter(({ heading }) => /^\d/.test(heading));
const [, readmeCommand = '', readmeOutput] = /^```console\n\$ (.*?)\n(.*?)^```/ms.exec(read('README.md')) ?? [];

test("outside its numbered steps, the tutorial only sets up the cluster, Flux and the test's two variables", () => {
  const others = instructions.filter((one) => !numbered.includes(one));
  const lines = others.flatMap((one) => (one.kind === 'run' ? one.script.trim().split('\n') : one.kind));

  expect(lines.filter((line) => !/^(kind |flux install$|export (REPOSITORY|PACKAGE)=)/.test(line))).toEqual([]);
});

test("the tutorial's commands print what it and the README show", async () => {
  const home = scratchFolder('tutorial').path;
  const host = await startGit(home);
  onTestFinished(host.stop);
  // A cluster that is kept can then run the test again.
  const made = [ref('v1/Namespace', 'hello'), ref('v1/Namespace', 'flux-system'), ref('v1/Pod', 'client', 'default')];
  onTestFinished(async () => void (await Promise.all(made.map((object) => kube.delete(object)))));
  onTestFinished(await installFlux(host));
  const terminal = openTerminal(home, host.url);
  let transcript = '';
  onTestFailed(() => console.log(transcript));
  let atPause: string | undefined;
  const start = Date.now();

  for (const instruction of numbered) {
    const main = join(terminal.folder(), 'main.ts');
    if (instruction.kind === 'write') {
      writeFileSync(main, instruction.content);
    } else if (instruction.kind === 'edit') {
      const around = readFileSync(main, 'utf8').split(instruction.before);
      expect(around, `main.ts has this once: ${instruction.before}`).toHaveLength(2);
      writeFileSync(main, around.join(instruction.after));
    } else {
      const { script, output: sample = '…' } = instruction;
      const expected = patternOf(sample);
      const isEnough = script.includes('--watch') ? (text: string) => expected.test(comparable(text)) : undefined;
      const { exitCode, output } = await terminal.run(script, isEnough);
      transcript += `${script.replace(/^(?=.)/gm, '$ ')}${output}\n`;
      expect(exitCode, script).toBe(instruction.exitCode);
      if (instruction.output) expect.soft(comparable(output), script).toMatch(expected);
      if (isEnough) atPause = (await terminal.run(readmeCommand)).output;
    }
  }
  expect(atPause, "the README's sample").toBe(readmeOutput ?? 'a console block');
  const seconds = Math.round((Date.now() - start) / 1000);
  appendFileSync(
    `${process.env.ROLLOUTS_FIGURES}`,
    `  the tutorial\n    ${numbered.length} code blocks in ${seconds} s\n`,
  );
});
