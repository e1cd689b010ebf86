import { CliError } from '../../base/errors';
import type { Json } from '../../base/json';
import { type OtherDocument, readManifestFile } from '../../sources/files/read-manifests';

/** The one YAML or JSON document of a file that a flag names. An empty file gives an empty map. */
export function readDocumentFile(path: string, file: string): Pick<OtherDocument, 'value' | 'lineOf'> {
  const { manifests, others, faults } = readManifestFile(path, file);
  if (faults[0]) throw new CliError(`${file}:${faults[0].line}: ${faults[0].message}`, faults[0].fix);
  const [first, second] = [...others, ...manifests.map(({ object, lineOf }) => ({ value: object as Json, lineOf }))];
  if (second)
    throw new CliError(`${file}:${second.lineOf()}: The file has more than one document.`, 'Keep only one document.');
  return first ?? { value: {}, lineOf: () => 1 };
}
