import { cdk8sSynth, examples } from './examples';

// `npm run examples [NAME…]` writes the committed output of the named examples, or of all.
const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : examples.map((example) => example.name)) {
  const example = examples.find((candidate) => candidate.name === name);
  const result = example ? cdk8sSynth(example.project) : { status: 2, stderr: 'There is no such example.\n' };
  process.stderr.write(`${name}: ${result.status === 0 ? 'written' : 'failed'}\n${result.stderr}`);
  if (result.status !== 0) process.exitCode = 1;
}
