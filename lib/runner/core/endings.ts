// The ways in which a runner's work is cut short. Each is thrown from wherever the runner is, which is safe because
// the ledger is written before whatever it describes.

/** The release must not go ahead. The message says why, and what to do. */
export class GateFailed extends Error {}

/** A newer commit has another gate, or Flux was suspended at the last moment. The runner rolls back, and waits. */
export class Superseded extends Error {}

/** Another runner has written the ledger, so all that this one knows is stale. */
export class LockLost extends Error {}

/** The pod was told to end. */
export class Stopped extends Error {}
