import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

// Writes our files and does nothing else. Their contents come ready-made from one JSON file.
const files: [path: string, content: string][] = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8'));
const made = new Set<string>();
for (const [path, content] of files) {
  const file = join(process.env.CDK8S_OUTDIR ?? '', path);
  if (!made.has(dirname(file))) mkdirSync(dirname(file), { recursive: true });
  made.add(dirname(file));
  writeFileSync(file, content);
}
