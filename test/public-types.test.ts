import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from './support/shared';

test("the public types import only peer dependencies: zod's and yaml's do not compile in every project", () => {
  const { types, peerDependencies } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  const reached = new Set([join(checkout, types)]);
  const foreign: string[] = [];

  for (const file of reached) {
    const code = readFileSync(file, 'utf8').replace(/\/\*[\s\S]*?\*\//g, '');
    for (const [, name] of code.matchAll(/(?:from |import |import\()['"]([^'"]+)['"]/g)) {
      const path = join(dirname(file), name);
      if (name.startsWith('.')) reached.add(existsSync(`${path}.d.ts`) ? `${path}.d.ts` : join(path, 'index.d.ts'));
      else if (!(name in peerDependencies)) foreign.push(`${relative(checkout, file)} imports ${name}`);
    }
  }

  expect(reached).toContain(join(checkout, 'build/constructs/flux/flux-options.d.ts'));
  expect(foreign, 'Mark the export that needs it with @internal').toEqual([]);
});
