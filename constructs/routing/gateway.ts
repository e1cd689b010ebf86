import * as z from 'zod';
import { isDnsLabel } from '../../lib/base/names';
import { objectName, port, strict } from '../../lib/base/schema';

/** A reference to an object, as Gateway API writes it. */
export interface GatewayApiReference {
  /** The object's name in the cluster. */
  readonly name: string;

  /**
   * The object's namespace.
   *
   * @default - the namespace of the route
   */
  readonly namespace?: string;

  /**
   * The object's API group. `''` is the core group.
   *
   * @default - `gateway.networking.k8s.io` for a gateway, and the core group for a back end
   */
  readonly group?: string;

  /**
   * The object's kind.
   *
   * @default - `Gateway` for a gateway, and `Service` for a back end
   */
  readonly kind?: string;

  /**
   * The port of the gateway's listeners, or of the back end.
   *
   * @default - a gateway's listeners on every port
   */
  readonly port?: number;
}

/** The Gateway that a route attaches to. */
export interface GatewayReference extends GatewayApiReference {
  /**
   * The name of the listener to attach to.
   *
   * @default - every listener
   */
  readonly sectionName?: string;
}

/** @internal */
export const referenceShape = {
  name: objectName,
  namespace: z.string().refine(isDnsLabel, 'the name of a namespace').optional(),
  group: z.union([objectName, z.literal('')]).optional(),
  kind: z
    .string()
    .regex(/^[A-Z][A-Za-z0-9]{0,62}$/, "a kind such as 'Gateway'")
    .optional(),
  port: port.optional(),
};

/** @internal */
export const gatewayRefsSchema = z
  .array(strict<GatewayReference>({ ...referenceShape, sectionName: objectName.optional() }))
  .max(32);
