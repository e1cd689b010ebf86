import { CliError } from '../../../base/errors';
import { ObjectIndex } from '../../../kube/object-index';
import { Loader } from '../../../sources/load';
import { CRD } from './custom';

/** The objects of the setting `crds`. A folder that is only partly read would pass mistakes, so that is an error. */
export function readCrds(path: string): ObjectIndex {
  const loader = new Loader();
  loader.addPath(path);
  const [error] = loader.errors;
  if (error) throw new CliError(`The CRDs cannot be read. ${error.where}: ${error.message}`, error.fix);

  const index = new ObjectIndex(loader.manifests.map(({ object }) => object));
  if (index.ofType(CRD).length > 0) return index;
  throw new CliError(
    `There is no CustomResourceDefinition in ${path}.`,
    "Save those of the cluster there: 'kubectl get crds -o yaml > crds.yaml'.",
  );
}
