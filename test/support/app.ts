import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { Chart } from 'cdk8s';
import { GitOpsApp, type GitOpsAppProps, SynthError } from 'cdk8s-rollouts';
import { onTestFinished, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';

/** A folder that goes when the test ends. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'rollouts-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** An app with one chart, `shop`, in the namespace `shop`. */
export function shop(props: GitOpsAppProps = {}) {
  const app = new GitOpsApp(props);
  return { app, chart: new Chart(app, 'shop', { namespace: 'shop', disableResourceNameHashes: true }) };
}

/** Synthesizes in memory. Gives the objects, a way to find one, and the warnings as printed. Throws on an error. */
export function synth(app: GitOpsApp) {
  let warnings = '';
  const stderr = vi.spyOn(process.stderr, 'write').mockImplementation((text) => {
    warnings += text;
    return true;
  });
  try {
    const objects = parseAllDocuments(app.synthYaml()).map((document) => document.toJS());
    const all = (kind: string) => objects.filter((object) => object.kind === kind);
    const one = (kind: string, name?: string) => {
      const found = all(kind).filter((object) => name === undefined || object.metadata.name === name);
      if (found.length !== 1) throw new Error(`expected one ${kind} ${name ?? ''}, found ${found.length}`);
      return found[0];
    };
    return { objects, all, one, warnings };
  } finally {
    stderr.mockRestore();
  }
}

/** The errors that stop an app's synth; none if it succeeds. */
export function errorsOf(app: GitOpsApp) {
  try {
    synth(app);
    return [];
  } catch (error) {
    if (error instanceof SynthError) return error.findings.filter((finding) => finding.severity === 'error');
    throw error;
  }
}

/** Every file under a folder, by its path with '/'. */
export function readTree(root: string): Record<string, string> {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name)).sort();
  return Object.fromEntries(
    paths.map((path) => [relative(root, path).replaceAll('\\', '/'), readFileSync(path, 'utf8')]),
  );
}
