import { dirname, resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { ensureMap, formatPath, isMap, type Json, type JsonObject } from '../../base/json';
import { shapeFaults } from '../../base/schema';
import { type Cluster, clusterSchema } from '../../systems/cluster';
import { resolvePlain } from '../../yaml/read-scalar';
import { readDocumentFile } from './document';

/** The `cluster` prop of an app, from a file and then from settings such as `knative.version=1.22`. */
export function readSettings(file: string | undefined, settings: readonly string[], cwd: string): Cluster {
  const document = file === undefined ? undefined : readDocumentFile(resolve(cwd, file), file);
  const cluster = document?.value ?? {};
  const [fault] = shapeFaults(clusterSchema, cluster);
  if (fault || !isMap(cluster)) {
    const { path = [], message, fix, value } = fault ?? {};
    const isVersion = typeof value === 'number' && path.at(-1) === 'version';
    const place = `${file}:${document?.lineOf(path)}${path.length > 0 ? `, ${formatPath(path)}` : ''}`;
    throw new CliError(
      `${place}: ${message}`,
      isVersion ? 'Put the version in quotes: without them 1.20 is 1.2.' : fix,
    );
  }

  // A file means the same from any working directory.
  if (typeof cluster.crds === 'string') cluster.crds = resolve(cwd, dirname(file ?? '.'), cluster.crds);

  for (const setting of settings) {
    const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(setting) ?? [];
    if (!key)
      throw new CliError(`--set ${setting} has no value.`, 'Write --set KEY=VALUE, as in knative.version=1.22.');
    assign(cluster, key, text);
    const [wrong] = shapeFaults(clusterSchema, cluster);
    if (wrong) throw new CliError(`--set ${setting}: ${wrong.message}`, wrong.fix);
  }
  return cluster as Cluster;
}

function assign(cluster: JsonObject, key: string, text: string): void {
  // The names of feature flags have dots of their own.
  const steps = /^knative\.features\./.test(key) ? ['knative', 'features', key.slice(17)] : key.split('.');
  if (steps.includes('__proto__')) throw new CliError(`There is no setting '${key}'.`, 'docs/check.md lists them.');
  const last = steps.pop() ?? '';
  let value: Json = text;
  if (last === 'selectorLabels') value = text.split(',');
  else if (text === '{}') value = {};
  else if (last !== 'version' && last !== 'crds' && !steps.includes('defaultResources')) value = resolvePlain(text);
  ensureMap(cluster, ...steps)[last] = value;
}
