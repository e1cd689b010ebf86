import { stripVTControlCharacters } from 'node:util';
import { type Json, listAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { clip } from '../../base/text';
import type { KubeObject } from '../../kube/object';
import { builtInRef, eventsIn } from '../../kube/object-ref';
import { evictionOf, isPodReady, lastCrashOf, lastWarning, whyWaiting } from '../../kube/pod-state';
import { redact } from '../core/redact';
import type { Session } from '../core/session';

// A rollback deletes the pods, and their logs with them. So the cause is read first, and goes into the reason.

/** A reason is cut at 1,000 characters, and must keep its advice. */
const LOG_IN_REASON = 300;
const CAUSE_IN_REASON = 300;

/** What is wrong with a pod, from its status, its Events and its log. What cannot be read is left out. */
export async function explainPod(session: Session, pod: KubeObject): Promise<string> {
  const crash = lastCrashOf(pod);
  const waits = crash ? undefined : whyWaiting(pod);
  // Only an Event has the registry's answer during a back-off, or shows that a probe has killed the container.
  const warning = await warningOn(session, pod, (event) => {
    const [reason, message = ''] = [textAt(event, 'reason'), textAt(event, 'message')];
    if (crash) return /^(Liveness|Startup) probe/.test(message);
    return waits ? message.startsWith('Failed to pull') && !/failed to pull/i.test(waits) : reason !== 'BackOff';
  });
  const causes = [evictionOf(pod), crash?.text, waits, warning].flatMap((cause) =>
    cause ? clip(oneLine(cause).replace(/\.$/, ''), CAUSE_IN_REASON) : [],
  );

  const unready = listAt(pod, 'status', 'containerStatuses').find((status) =>
    textAt(status, 'state', 'running', 'startedAt'),
  );
  const container = crash?.container ?? (isPodReady(pod) ? undefined : textAt(unready, 'name'));
  const log = container && (await lastLines(session, pod, container, crash?.isPrevious ?? false));
  return [...causes, ...(log ? [`its log ends: "${log}"`] : [])].join('; ');
}

/** The newest Warning about an object that `isWanted` takes. */
export async function warningOn(
  { kube, plan }: Session,
  { metadata }: KubeObject,
  isWanted: (event: Json) => unknown,
): Promise<string | undefined> {
  const events = await kube.peek(eventsIn(plan.namespace), { fieldSelector: `involvedObject.uid=${metadata.uid}` });
  return lastWarning(listAt(events, 'items'), isWanted);
}

/** Copies the end of a container's log into the runner's own, and gives as much as fits a reason. */
async function lastLines(session: Session, pod: KubeObject, container: string, isPrevious: boolean): Promise<string> {
  const { logLines } = session.plan;
  if (!logLines) return '';
  const options = { container, previous: String(isPrevious), tailLines: String(logLines), limitBytes: '1000000' };
  const body = await session.kube.peek(builtInRef(pod), options, '/log');
  // A log of one line of JSON arrives parsed.
  const text = typeof body === 'string' ? body : (stringifyJson(body) ?? '');
  const lines = redact(text).split('\n').map(oneLine).filter(Boolean);
  if (lines.length === 0) return '';
  const copy = lines.map((line) => `\n  ${clip(line)}`).join('');
  session.reporter.progress(`pod ${pod.metadata.name}`, `the last lines of container ${container}:${copy}`);

  // A stack trace would push out the error that stands above it.
  const telling = lines.filter((line) => !/^(at |File "|\.\.\. \d+ more)|\.go:\d+/.test(line));
  const joined = (telling.length > 0 ? telling : lines).join(' | ');
  return joined.length > LOG_IN_REASON ? `…${joined.slice(-LOG_IN_REASON).toWellFormed()}` : joined;
}

/** The text ends up in terminals, so it keeps no escape sequence and no control character. */
function oneLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ')
    .trim();
}
