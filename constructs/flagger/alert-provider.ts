import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import * as z from 'zod';
import { httpUrl, strict, text } from '../../lib/base/schema';
import { FLAGGER_API } from '../../lib/systems/flagger/names';
import { checkProps } from '../core/check';
import { declareObject } from '../core/declare';
import { nameOf, type Reference, referenceTo } from '../core/values';
import { nameById } from './name';
import { checkSameNamespace } from './same-namespace';

interface AlertProviderOptions {
  /**
   * The name of the AlertProvider object.
   *
   * @default - the construct's id
   */
  readonly name?: string;

  /**
   * The URL of an HTTP proxy for the alerts.
   *
   * @default - no proxy
   */
  readonly proxy?: string;
}

interface ChannelOptions {
  /** The chat service that Flagger posts to. `rocket` is Rocket.Chat. */
  readonly type: 'slack' | 'discord' | 'rocket';

  /**
   * The channel to post to.
   *
   * @default 'general'
   */
  readonly channel?: string;

  /**
   * The name that appears as the sender.
   *
   * @default 'flagger'
   */
  readonly username?: string;
}

/** Where Flagger posts its alerts. For `msteams` and `gchat`, the webhook's URL decides the channel and the sender. */
export type AlertProviderProps = AlertProviderOptions &
  (ChannelOptions | { readonly type: 'msteams' | 'gchat'; readonly channel?: never; readonly username?: never }) &
  (
    | {
        /** A Secret with the webhook's URL in the key `address`, and optionally a `token`. */
        readonly secret: Reference;
        readonly address?: never;
      }
    | {
        /** The webhook's URL. Anyone who can read your repository can then post to it, so prefer `secret`. */
        readonly address: string;
        readonly secret?: never;
      }
  );

const schema = strict<Pick<AlertProviderProps, keyof AlertProviderProps>>({
  type: z.enum(['slack', 'msteams', 'discord', 'rocket', 'gchat']),
  name: text.optional(),
  channel: text.optional(),
  username: text.optional(),
  proxy: text.optional(),
  secret: referenceTo('Secret').optional(),
  address: httpUrl.optional(),
}).superRefine((props, context) => {
  if (props.type !== 'msteams' && props.type !== 'gchat') return;
  for (const key of (['channel', 'username'] as const).filter((one) => props[one] !== undefined)) {
    context.addIssue({
      code: 'custom',
      path: [key],
      message: `none: for '${props.type}' the webhook's URL decides it`,
    });
  }
});

/** A chat service to which Flagger sends alerts. A `Canary` refers to it in `analysis.alerts`. */
export class AlertProvider extends Construct {
  /** Flagger's AlertProvider object, for patches. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: AlertProviderProps) {
    super(scope, id);
    const spec = checkProps(this, schema, props) ? specOf(props) : undefined;
    this.apiObject = declareObject(
      this,
      'Resource',
      { apiVersion: FLAGGER_API, kind: 'AlertProvider', metadata: { name: nameById(id, props) }, spec },
      { props: { 'metadata.name': 'name', spec: '', 'spec.secretRef': 'secret!' } },
    );
    if (spec) checkSameNamespace(this, this.apiObject.metadata.namespace, { secret: props.secret });
  }
}

function specOf({ type, channel, username, proxy, address, secret }: AlertProviderProps): object {
  return { type, channel, username, proxy, address, secretRef: secret && { name: nameOf(secret) } };
}
