import { CliError } from '../../base/errors';
import { type JsonObject, mapAt, textAt } from '../../base/json';
import { HEADER } from '../../protocol/output-layout';
import { emitYaml } from '../../yaml/emit';
import { damaged, documentsIn } from './parse';

// Files of a tree that only our commands read. With `local-config`, a kustomize build that meets one leaves it out.

/** A change of a format gets a new version, and the reader keeps reading the old ones, which stay in the history. */
const API_VERSION = 'cdk8s-rollouts/v1';

export function localFile(kind: string, name: string, spec: JsonObject): string {
  const metadata = { name, annotations: { 'config.kubernetes.io/local-config': 'true' } };
  return HEADER + emitYaml({ apiVersion: API_VERSION, kind, metadata, spec });
}

/** @throws DamagedTree, or CliError for a newer format */
export function readLocalFile(kind: string, path: string, text: string): JsonObject {
  const [document] = documentsIn(path, text);
  const [apiVersion, spec] = [textAt(document, 'apiVersion'), mapAt(document, 'spec')];
  if (apiVersion !== API_VERSION && apiVersion?.startsWith('cdk8s-rollouts/v'))
    throw new CliError(`${path} was written by a newer cdk8s-rollouts.`, 'Upgrade the package.');
  if (apiVersion !== API_VERSION || textAt(document, 'kind') !== kind || !spec) throw damaged(path);
  return spec;
}
