import type {
  CommandOptions,
  HttpWebhookOptions,
  LoadTestOptions,
  ManualGateOptions,
  SmokeTestOptions,
  TesterOptions,
  WebhookDescription,
} from './webhook-options';

/** A call that is made at some point of a release. All but `http` go to Flagger's load tester. */
export class Webhook {
  /** Calls any URL. */
  static http(options: HttpWebhookOptions): Webhook {
    return new Webhook({ kind: 'http', options });
  }

  /** Sends requests in the background throughout, so that the metrics have data. It never fails a round itself. */
  static loadTest(options: LoadTestOptions = {}): Webhook {
    return new Webhook({ kind: 'loadTest', options });
  }

  /** Sends one request to the new version before it gets traffic, and fails the round on a bad response. */
  static smokeTest(options: SmokeTestOptions = {}): Webhook {
    return new Webhook({ kind: 'smokeTest', options });
  }

  /** Runs a script and waits for its outcome. */
  static command(options: CommandOptions): Webhook {
    return new Webhook({ kind: 'command', options });
  }

  /** Holds the release until someone posts to the tester's `/gate/open`. It stays open until `/gate/close`. */
  static manualGate(options: ManualGateOptions = {}): Webhook {
    return new Webhook({ kind: 'manualGate', options });
  }

  /** Rolls back once someone posts to the tester's `/rollback/open`, and every release until `/rollback/close`. */
  static manualRollback(options: TesterOptions = {}): Webhook {
    return new Webhook({ kind: 'manualRollback', options });
  }

  /** Distinguishes a hook from other values, even when two copies of this package are installed. */
  readonly isWebhook = true;

  /** @internal */
  readonly description: WebhookDescription;

  private constructor(description: WebhookDescription) {
    this.description = description;
  }
}
