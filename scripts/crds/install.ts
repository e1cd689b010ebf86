import { createHash } from 'node:crypto';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type DownloadOptions, download, sourceName } from './download';
import { CrdError, reasonOf } from './error';
import type { Pin } from './pins';

export interface InstallOptions extends DownloadOptions {
  /** Gets a line before each download. @default - silent */
  readonly log?: (line: string) => void;
}

/** Makes `folder` hold exactly the pinned files. It changes nothing until all are downloaded and verified. */
export async function installCrds(folder: string, pins: readonly Pin[], options: InstallOptions = {}): Promise<void> {
  if (isInstalled(folder, pins)) return;
  const files = new Map<string, string>();
  for (const pin of pins) files.set(pin.file, await assemble(pin, options));
  // Another run may have finished in the meantime, and may be reading the folder now.
  if (isInstalled(folder, pins)) return;
  try {
    replaceFolder(folder, files);
  } catch (error) {
    if (!isInstalled(folder, pins)) throw new CrdError(`Cannot write ${folder}: ${reasonOf(error)}.`);
  }
}

function isInstalled(folder: string, pins: readonly Pin[]): boolean {
  try {
    return (
      readdirSync(folder).filter((name) => !name.startsWith('.')).length === pins.length &&
      pins.every((pin) => sha256(readFileSync(join(folder, pin.file))) === pin.sha256)
    );
  } catch {
    return false;
  }
}

async function assemble(pin: Pin, options: InstallOptions): Promise<string> {
  const texts: string[] = [];
  for (const source of pin.sources) {
    options.log?.(`Downloading ${sourceName(source)}`);
    texts.push(...(await download(source, options)));
  }
  const { only, header = '', separator = '' } = pin;
  const parts = only ? texts.flatMap((text) => documentsNamed(only, text)) : texts;
  const content = header + parts.join(separator);

  const actual = sha256(content);
  if (actual === pin.sha256) return content;
  throw new CrdError(
    `Wrong checksum for ${pin.file}, from ${pin.sources.map(sourceName).join(', ')}: ` +
      `expected SHA-256 ${pin.sha256}, got ${actual}. ` +
      'If you changed its version, update scripts/crds/pins.ts. If not, the server sent other content.',
  );
}

/** Cuts text and does not parse it, so that the checksum does not depend on how a YAML library prints. */
function documentsNamed(names: readonly string[], text: string): string[] {
  return text.split(/^---\n/m).filter((document) => names.some((name) => document.includes(`\n  name: ${name}\n`)));
}

function replaceFolder(folder: string, files: ReadonlyMap<string, string>): void {
  // Beside the target, because a rename is atomic only within one file system.
  const staging = mkdtempSync(`${folder}-`);
  try {
    chmodSync(staging, 0o755);
    for (const [name, content] of files) writeFileSync(join(staging, name), content);
    rmSync(folder, { recursive: true, force: true });
    renameSync(staging, folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function sha256(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}
