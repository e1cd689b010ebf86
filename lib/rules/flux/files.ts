import type { Severity } from '../../base/fault';
import type { FileRule } from '../../sources/files/problem';
import type { RuleInfo } from '../core/rule';

/** The mistakes that are found while a repository is read, before there are objects to check. */
export const FILE_RULES = [
  {
    id: 'kubernetes/unreadable-file',
    severity: 'error',
    summary: 'A file is not valid YAML or JSON, is not text, or is beyond the limits of the reader.',
  },
  {
    id: 'kubernetes/incomplete-object',
    severity: 'error',
    summary: 'An object lacks its `apiVersion`, `kind` or name. Flux cannot use `generateName`.',
  },
  {
    id: 'kubernetes/alternative-manifests',
    severity: 'note',
    summary:
      'Two files contain the same object, and no Kustomization applies their folder. They are checked as alternatives.',
  },
  {
    id: 'kubernetes/invalid-waiver',
    severity: 'warning',
    summary: 'A waiver has no reason or names no rule, and so waives nothing.',
  },
  {
    id: 'flux/stray-yaml',
    severity: 'error',
    summary: 'YAML that is not a Kubernetes object is in a folder that Flux builds, and the build fails.',
  },
  {
    id: 'flux/unquoted-key',
    severity: 'warning',
    summary: 'A key is a number or a boolean without quotes, on which the kustomize build can fail.',
  },
  {
    id: 'flux/path-not-found',
    severity: 'error',
    summary: 'The `path` of a Kustomization, or an entry of a `kustomization.yaml`, is not in the repository.',
  },
  {
    id: 'flux/file-not-listed',
    severity: 'warning',
    summary: 'A manifest is next to a `kustomization.yaml` that does not list it, so it is never applied.',
  },
  {
    id: 'flux/wrong-entry-point',
    severity: 'error',
    summary:
      "A Kustomization points Flux at a folder of a project's output that is not the `flux/` of one environment.",
  },
  {
    id: 'flux/no-entry-point',
    severity: 'note',
    summary: 'The repository points Flux at some environments of a project, and not at others.',
  },
  {
    id: 'pipeline/output-applied',
    severity: 'error',
    summary:
      'A Kustomization applies a later environment from the output instead of from `live/`, which skips the pipeline.',
  },
  {
    id: 'flux/build-fails',
    severity: 'error',
    summary: 'kustomize cannot build a folder.',
  },
] as const satisfies readonly (RuleInfo & { readonly id: FileRule })[];

/** The severity of one such mistake: its own where it has one, and else its rule's. */
export function severityOf({ rule, severity }: { readonly rule: FileRule; readonly severity?: Severity }): Severity {
  return severity ?? FILE_RULES.find(({ id }) => id === rule)?.severity ?? 'error';
}
