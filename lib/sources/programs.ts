import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';

export interface ProgramFault {
  readonly message: string;
  readonly fix: string;
}

/** Gives what a program prints, or `undefined` if it is not installed. No shell is involved. */
function run(program: string, args: readonly string[], input?: string): string | ProgramFault | undefined {
  const { stdout, stderr, status, error } = spawnSync(program, args, {
    input,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if ((error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT') return undefined;
  if (status === 0) return stdout;
  const said = (stderr?.trim() || error?.message || `exit code ${status}`).replace(/^Error: /, '');
  return {
    message: `${program} failed: ${said.replace(/\s*\n\s*/g, ' ')}`,
    fix: `Mend the input until ${program} accepts it.`,
  };
}

/** What `kustomize build` makes of a folder. As under Flux, it may read files above that folder, and runs no plugin. */
export function buildOverlay(folder: string): string | ProgramFault {
  const args = ['--load-restrictor', 'LoadRestrictionsNone', resolve(folder)];
  return (
    run('kustomize', ['build', ...args]) ??
    run('kubectl', ['kustomize', ...args]) ?? {
      message: 'This kustomization does more than list files, and neither kustomize nor kubectl is on the PATH.',
      fix: 'Install one of them.',
    }
  );
}

export interface HelmCall {
  readonly chart: string;
  readonly releaseName: string;
  readonly namespace?: string;
  readonly repository?: string;
  readonly version?: string;
  readonly values?: object;
  readonly valuesFiles?: readonly string[];
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
}

/** What `helm template` makes of a chart, with its CRDs and without its tests. */
export function renderChart(call: HelmCall): string | ProgramFault {
  const flags = {
    // Left out, Helm would take it from the kubeconfig of whoever synthesizes.
    namespace: [call.namespace ?? 'default'],
    repo: [call.repository],
    version: [call.version],
    'kube-version': [call.kubeVersion],
    'api-versions': call.apiVersions ?? [],
    values: [...(call.valuesFiles ?? []), '-'],
  };
  const given = Object.entries(flags).flatMap(([flag, values]) =>
    values.flatMap((value) => (value ? `--${flag}=${value}` : [])),
  );
  const args = ['template', '--include-crds', '--skip-tests', ...given, '--', call.releaseName, call.chart];
  return (
    run('helm', args, JSON.stringify(call.values ?? {})) ?? { message: 'helm is not on the PATH.', fix: 'Install it.' }
  );
}
