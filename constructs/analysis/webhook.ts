import type {
  CommandOptions,
  HttpWebhookOptions,
  LoadTestOptions,
  ManualGateOptions,
  SmokeTestOptions,
  TesterOptions,
  WebhookDescription,
} from './webhook-options';

/** An HTTP call that is made at some point of a rollout. All kinds except `http` call Flagger's load tester. */
export class Webhook {
  /** Calls any URL. */
  static http(options: HttpWebhookOptions): Webhook {
    return new Webhook({ kind: 'http', options });
  }

  /**
   * Sends requests in the background during the rollout, so that the metrics have data. Failed requests do not fail the
   * webhook.
   */
  static loadTest(options: LoadTestOptions = {}): Webhook {
    return new Webhook({ kind: 'loadTest', options });
  }

  /** Sends one request to the new version before it gets traffic, and fails the round on a bad response. */
  static smokeTest(options: SmokeTestOptions = {}): Webhook {
    return new Webhook({ kind: 'smokeTest', options });
  }

  /** Runs a bash script in the load tester's pod, and waits for its result. */
  static command(options: CommandOptions): Webhook {
    return new Webhook({ kind: 'command', options });
  }

  /**
   * Makes the release wait until someone posts to the load tester's `/gate/open`. It stays open until `/gate/close`.
   */
  static manualGate(options: ManualGateOptions = {}): Webhook {
    return new Webhook({ kind: 'manualGate', options });
  }

  /**
   * Rolls the release back when someone posts to the load tester's `/rollback/open`. Later releases are rolled back
   * too, until `/rollback/close`.
   */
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
