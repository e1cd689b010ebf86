import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { schemaTableOf } from './schema-table';

// The package takes longer to load than a small app takes to synthesize, and `check` must work without it.
const table = schemaTableOf(dirname(require.resolve('cdk8s-plus-34/package.json')));
writeFileSync('build/kubernetes-schemas.json', JSON.stringify(table));
