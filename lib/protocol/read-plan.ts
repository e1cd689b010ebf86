import type { Json } from '../base/json';
import { isMap, numberAt, textAt } from '../base/json';
import { parseJson } from '../base/json-text';
import { entryOf } from './ledger';
import { METRIC_SOURCE_KINDS } from './metrics';
import type { Plan } from './plan';
import { PLAN_FORMAT } from './plan';
import { fromFormat1 } from './plan-format-1';
import { ROUTER_KINDS } from './routers';
import { WORKLOAD_KINDS } from './workloads';

export type PlanReading =
  { readonly ok: true; readonly plan: Plan } | { readonly ok: false; readonly reason: string; readonly fix: string };

/** Reads a plan of any released format, as the current format. */
export function readPlan(text: string): PlanReading {
  const written = parse(text);
  const format = numberAt(written, 'format') ?? 1;
  if (format > PLAN_FORMAT) {
    const reason = `has format ${format}, which a newer version of cdk8s-rollouts wrote`;
    return { ok: false, reason, fix: 'Run this command with that version, or a later one.' };
  }
  const plan = isMap(written) && format === 1 ? fromFormat1(written) : written;
  if (isPlan(plan)) return { ok: true, plan: plan as unknown as Plan };
  return { ok: false, reason: 'is not as synth wrote it', fix: "Run 'rollouts synth', and do not edit its output." };
}

function parse(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

type Check = (value: Json | undefined) => boolean;

const isText: Check = (value) => typeof value === 'string';
const isNumber: Check = (value) => typeof value === 'number';

function optional(check: Check): Check {
  return (value) => value === undefined || check(value);
}

function listOf(check: Check): Check {
  return (value) => Array.isArray(value) && value.every(check);
}

function mapWith(fields: Readonly<Record<string, Check>>): Check {
  const checks = Object.entries(fields);
  return (value) => isMap(value) && checks.every(([key, check]) => check(value[key]));
}

/** A map whose `type` is one of these keys, and which passes the check for that type. */
function oneOf(checks: Readonly<Record<string, Check>>): Check {
  return (value) => entryOf(checks, textAt(value, 'type') ?? '')?.(value) ?? false;
}

function kindIn(kinds: object): Check {
  return (value) => Object.hasOwn(kinds, textAt(value, 'type') ?? '');
}

const isRef = mapWith({ apiVersion: isText, kind: isText, name: isText });
const isCondition = mapWith({ is: isText, target: isRef });
const isTask = oneOf({
  job: mapWith({ id: isText, checksum: isText, template: isText }),
  patch: mapWith({ id: isText, target: isRef, patch: isMap }),
  wait: mapWith({ id: isText, condition: isCondition }),
});
const areTasks = listOf(isTask);
const isStep = oneOf({
  job: mapWith({ name: isText, task: isTask }),
  upgrade: mapWith({
    name: isText,
    to: isText,
    versions: listOf(mapWith({ version: isText, up: areTasks, down: optional(areTasks) })),
  }),
  knative: mapWith({ name: isText, to: isText, releases: listOf(isMap), operator: isRef, components: listOf(isRef) }),
});
const isRollout = mapWith({
  name: isText,
  version: isText,
  target: isRef,
  steps: listOf(mapWith({ size: isNumber, rounds: isNumber })),
  metrics: listOf(mapWith({ query: isText, source: kindIn(METRIC_SOURCE_KINDS) })),
  hooks: listOf(isMap),
  tasks: mapWith({ smoke: areTasks, load: areTasks, start: areTasks, stop: areTasks }),
  workload: kindIn(WORKLOAD_KINDS),
  router: kindIn(ROUTER_KINDS),
});

/** Checks the structure that the commands walk, and not every value. */
const isPlan = mapWith({
  chart: isText,
  namespace: isText,
  kustomization: isRef,
  released: listOf(isCondition),
  health: listOf(isCondition),
  canaries: listOf(mapWith({ canary: isRef })),
  steps: listOf(isStep),
  after: listOf(isStep),
  rollouts: listOf(isRollout),
});
