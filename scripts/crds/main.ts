import { CrdError } from './error';
import { crdFolder, DOWNLOADS, ensureCrds } from './folder';

const USAGE = `Usage: npm run crds [-- --if-needed]

Downloads the pinned CRDs into .crds/, unless they are there already.
With --if-needed, it downloads nothing when the tests will read another folder. See docs/testing.md.`;

async function main(args: readonly string[]): Promise<void> {
  if (args.includes('--help')) return console.log(USAGE);
  const unknown = args.find((arg) => arg !== '--if-needed');
  if (unknown !== undefined) throw new CrdError(`Unknown argument '${unknown}'.\n${USAGE}`);

  const used = crdFolder();
  const folder = args.includes('--if-needed') ? used : DOWNLOADS;
  await ensureCrds(folder);
  console.log(`The CRDs are in ${folder}.`);
  if (folder !== used) console.log(`The tests read ${used}. To change that, set ROLLOUTS_CRDS=${folder}.`);
}

main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(error instanceof CrdError ? error.message : error);
  process.exitCode = 1;
});
