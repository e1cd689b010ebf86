import { messageOf } from '../../base/errors';
import { candidateOf, type HookPlan, type HookType, type RolloutPlan } from '../../protocol/rollout-plan';
import type { Session } from '../core/session';
import type { World } from '../core/world';

/** Flagger's names, which receivers written for it expect. */
export type HookPhase = 'Waiting' | 'Progressing' | 'WaitingPromotion' | 'Succeeded' | 'Failed';

/** Calls the webhooks of one type in order, and gives the reason of the first that does not agree. */
export async function callHooks(
  session: Session,
  rollout: RolloutPlan,
  type: HookType,
  phase: HookPhase = 'Progressing',
): Promise<string | undefined> {
  for (const hook of rollout.hooks) {
    const failure = hook.type === type && (await callHook(session, rollout, hook, phase));
    if (failure) return failure;
  }
  return undefined;
}

export async function callHook(
  session: Session,
  rollout: RolloutPlan,
  hook: HookPlan,
  phase: HookPhase,
  metadata: Readonly<Record<string, string>> = {},
): Promise<string | undefined> {
  const { name, namespace } = rollout.target;
  const body = JSON.stringify({
    name,
    namespace,
    phase,
    checksum: candidateOf(rollout),
    metadata: { ...hook.metadata, ...metadata },
  });
  let failure: string | undefined;
  for (let tries = 0; tries <= hook.retries; tries++) {
    failure = await session.during(post(session.world, hook, body));
    if (!failure) return undefined;
  }
  return `webhook ${hook.name} ${failure}`;
}

/** Tells each `event` webhook, and at an end each `post-rollout` one. What they answer changes nothing. */
export async function notify(
  session: Session,
  rollout: RolloutPlan,
  phase: HookPhase,
  eventMessage: string,
  eventType = phase === 'Failed' ? 'Warning' : 'Normal',
): Promise<void> {
  const metadata = { eventMessage, eventType, timestamp: String(Date.parse(session.timestamp())) };
  const isEnd = phase === 'Succeeded' || phase === 'Failed';
  for (const hook of rollout.hooks) {
    if (hook.type !== 'event' && !(isEnd && hook.type === 'post-rollout')) continue;
    const failure = await callHook(session, rollout, hook, phase, hook.type === 'event' ? metadata : {});
    if (failure) session.reporter.progress(rollout.name, failure);
  }
}

async function post(
  world: World,
  { url, timeoutMs, skipTlsVerify }: HookPlan,
  body: string,
): Promise<string | undefined> {
  try {
    const headers = { 'content-type': 'application/json' };
    const reply = await world.http({ method: 'POST', url, headers, body, timeoutMs, skipTlsVerify });
    // As under Flagger, so that a receiver means the same to both.
    if (reply.status >= 200 && reply.status <= 202) return undefined;
    const said = (typeof reply.body === 'string' ? reply.body : JSON.stringify(reply.body ?? '')).trim().slice(0, 200);
    return `answered ${reply.status}${said && `: ${said}`}`;
  } catch (error) {
    return `cannot be reached (${messageOf(error)})`;
  }
}
