import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTree } from '../../support/app';
import { rollouts } from '../../support/cli';
import { project } from '../../support/project';
import { callRollouts } from './call';

const HEAD = `
const { ApiObject, App, Chart, Duration } = require('cdk8s');
const { GitOpsApp, ImageAutomation, KnativeRollout, KnativeService, Metric, ReleaseJob } = require('cdk8s-rollouts');
const analysis = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };
const cluster = { prometheus: 'http://prometheus:9090' };
const configMap = (chart, name, data) => new ApiObject(chart, name, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
`;

/** A project whose app is `code`, with the constructs, `analysis`, `cluster` and `configMap` in scope. */
export function appProject(code: string, config = 'app: node main.cjs\n') {
  const { folder } = project({ 'cdk8s.yaml': config, 'main.cjs': HEAD + code });
  const read = (path: string) =>
    existsSync(join(folder, path)) ? readFileSync(join(folder, path), 'utf8') : undefined;
  return {
    folder,
    read,
    run: (...args: string[]) => rollouts(args, { cwd: folder }),
    call: (...args: string[]) => callRollouts(args, folder),
    rewrite: (next: string) => writeFileSync(join(folder, 'main.cjs'), HEAD + next),
    /** The lock and the output. */
    written: () => ({
      lock: read('rollouts.lock.yaml'),
      ...(existsSync(join(folder, 'dist')) && readTree(join(folder, 'dist'))),
    }),
  };
}
