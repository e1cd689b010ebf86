import { toKebabCase } from '../../lib/base/names';

/**
 * The prop `name`, or else the id. It takes props of any shape, so that a placeholder has a name too.
 *
 * @internal
 */
export function nameById(id: string, props: { readonly name?: string } | undefined): string {
  return (typeof props?.name === 'string' && props.name) || toKebabCase(id) || id;
}
