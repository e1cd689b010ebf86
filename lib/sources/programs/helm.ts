import { stringifyJson } from '../../base/json-text';
import { hideValues } from './hide-values';
import { type Rendered, runProgram } from './run';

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

/** Renders a chart with `helm template`, with its CRDs and without its tests. */
export function renderChart(call: HelmCall): Rendered {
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
  const result = runProgram('helm', args, { input: stringifyJson(call.values ?? {}) });
  if (result.ok) return result;
  if (result.cause === 'not-installed') return { ok: false, message: 'helm is not on the PATH.', fix: 'Install it.' };
  const reason = hideValues(result.reason)
    .replace(/^Error: /, '')
    .replace(/\s*\n\s*/g, ' ');
  return { ok: false, message: `helm failed: ${reason}`, fix: 'Fix the error that helm reports.' };
}
