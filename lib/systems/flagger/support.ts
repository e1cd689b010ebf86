import type { Fault } from '../../base/fault';
import { at, type FieldPath, isMap, isSet, type Json, listAt, mapAt, numberAt, textAt } from '../../base/json';
import {
  FLAGGER_PROVIDERS,
  type FlaggerProvider,
  type Matchable,
  ROUTER_REFERENCES,
  ROUTERS,
  ROUTING_OPTIONS,
  type Router,
} from './providers';

// Flagger accepts any setting with any provider. These functions say which ones it then ignores or fails on.
// A construct refuses them all. In a rule, one that does no harm beyond being ignored is a warning.

const ANALYSIS = ['spec', 'analysis'];
const SERVICE = ['spec', 'service'];

function ignored(field: FieldPath, message: string, fix = 'Remove it.'): Fault {
  return { field, message, fix, severity: 'warning' };
}

function providersWith(has: (router: Router) => unknown): string {
  return FLAGGER_PROVIDERS.filter((provider) => has(ROUTERS[provider])).join(', ');
}

function isIstioTcp(canary: Json, provider: FlaggerProvider | undefined): boolean {
  return provider === 'istio' && textAt(canary, ...SERVICE, 'appProtocol')?.toLowerCase() === 'tcp';
}

/** Ways of moving traffic that do not work together, or not with this provider. */
export function* strategyFaults(canary: Json, provider: FlaggerProvider | undefined): Iterable<Fault> {
  const analysis = at(canary, ...ANALYSIS);
  const has = (key: string): boolean => isSet(at(analysis, key));
  const field = (key: string): FieldPath => [...ANALYSIS, key];
  const iterates = (numberAt(analysis, 'iterations') ?? 0) > 0;
  const weights = ['stepWeights', 'stepWeight'].find(has);
  const isTcp = isIstioTcp(canary, provider);
  const router: Router | undefined = isTcp ? {} : provider && ROUTERS[provider];
  const who = isTcp ? 'Istio with a TCP port' : `The provider '${provider}'`;

  if (provider === 'kubernetes' && weights) {
    const message = `${who} cannot shift traffic. Flagger runs ten rounds of checks instead of these steps.`;
    yield ignored(field(weights), message, "Give 'iterations', or use a ReplicaRollout, which steps by pods.");
  }
  if (provider === 'knative' && iterates) {
    const message = 'A Knative canary has no address of its own, so these rounds check a revision with no traffic.';
    yield ignored(field('iterations'), message, 'Give steps, or use a KnativeRollout, which tags the candidate.');
  }

  if (has('match') && router && !router.match) {
    const fix = `Remove 'match', or use one of: ${providersWith((one) => one.match)}.`;
    const message = `${who} cannot route by request`;
    if (provider === 'kubernetes' || !iterates) yield ignored(field('match'), `${message}, and ignores this.`, fix);
    else yield { field: field('match'), message: `${message}: all traffic goes to the canary at once.`, fix };
  } else if (has('match') && weights) {
    yield {
      field: field('match'),
      severity: provider === 'nginx' ? 'error' : 'warning',
      message:
        provider === 'nginx'
          ? 'With both weights and a match, nginx promotes after a single check.'
          : 'With both weights and a match, only matching requests are split: all others go unchecked to promotion.',
      fix: "Give 'iterations' instead of the weights for an A/B test, or remove 'match'.",
    };
  }

  if (has('mirror') && router) {
    const fix = `Remove 'mirror'. Istio can mirror before weights; with 'iterations', so can Gateway API.`;
    if (weights && router.mirror !== 'always' && provider !== 'kubernetes') {
      const message = `${who} cannot mirror before weighted steps, so the release never gets past its first round.`;
      yield { field: field('mirror'), message, fix };
    } else if (!router.mirror) {
      yield ignored(field('mirror'), `${who} cannot mirror requests, so the canary gets none.`, fix);
    } else if (has('match') && iterates) {
      yield ignored(field('mirror'), 'Flagger does not mirror during an A/B test.', "Remove 'mirror' or 'match'.");
    }
  }
  if (has('mirrorWeight') && (!has('mirror') || (router && router.mirror !== 'always'))) {
    yield ignored(field('mirrorWeight'), "Only Istio reads this, and only with 'mirror'.");
  }

  if (has('sessionAffinity') && router && !router.sessionAffinity) {
    const fix = `Remove it, or use one of: ${providersWith((one) => one.sessionAffinity)}.`;
    yield ignored(field('sessionAffinity'), `${who} sets no cookie, so users move between the versions.`, fix);
  } else if (has('sessionAffinity') && iterates) {
    yield ignored(field('sessionAffinity'), 'Session affinity is for weighted steps, and this release has none.');
  }
  if (has('stepWeightPromotion') && iterates) {
    yield ignored(field('stepWeightPromotion'), 'This is for weighted steps, and this release has none.');
  }
}

/** Conditions on requests that the provider drops or changes. */
export function* matchFaults(canary: Json, provider: FlaggerProvider): Iterable<Fault> {
  const router = ROUTERS[provider];
  const field = [...ANALYSIS, 'match'];
  const entries = listAt(canary, ...field);
  const serviceMatch = [...SERVICE, 'match'];
  const routes = listAt(canary, ...serviceMatch);

  if (router.serviceMatch) yield* operatorFaults(canary, serviceMatch, router.serviceMatch, provider);
  if (router.serviceMatch && router.joinsMatches && routes.length > 1) {
    yield ignored([...serviceMatch, 1], `The provider '${provider}' reads only the first entry.`);
  }
  if (!router.match) return;

  yield* operatorFaults(canary, field, router.match, provider);
  if (router.joinsMatches && entries.length > 1) {
    const message = `The provider '${provider}' joins all entries, so a request has to meet every one, not just any.`;
    yield ignored([...field, 1], message, 'Give one entry.');
  }

  let headers = 0;
  let cookies = 0;
  for (const [position, entry] of entries.entries()) {
    if (provider === 'istio' && routes.length > 0 && isSet(at(entry, 'queryParams'))) {
      const message = "With 'service.match' set, Flagger drops this condition, so more requests reach the canary.";
      yield ignored([...field, position, 'queryParams'], message, "Match a header, or remove 'service.match'.");
    }
    if (provider !== 'nginx') continue;
    const names = Object.keys(mapAt(entry, 'headers') ?? {});
    for (const [nth, name] of names.entries()) {
      const header = [...field, position, 'headers', name];
      if ((name === 'cookie' ? cookies++ : headers++) > 0 || nth > 0) {
        const message = 'nginx tests one header and one cookie at most, and either is enough to reach the canary.';
        yield ignored(header, message, 'Give one entry for the header and one for the cookie.');
      } else if (name === 'cookie' && isSet(at(canary, ...header, 'regex'))) {
        const fix = "Give the cookie's name as 'exact'. Requests in which it is 'always' reach the canary.";
        yield ignored([...header, 'regex'], 'nginx cannot test a cookie by a pattern.', fix);
      }
    }
  }
}

function* operatorFaults(canary: Json, list: FieldPath, can: Matchable, provider: string): Iterable<Fault> {
  for (const [position, entry] of listAt(canary, ...list).entries()) {
    for (const [part, condition] of Object.entries(isMap(entry) ? entry : {})) {
      const field = [...list, position, part];
      const operators = Object.hasOwn(can, part) ? can[part] : undefined;
      if (!operators) {
        const fix = `Match by ${Object.keys(can).join(' or ')}.`;
        if (isSet(condition)) yield ignored(field, `The provider '${provider}' drops this condition.`, fix);
        continue;
      }
      const isNamed = part === 'headers' || part === 'queryParams';
      const tests = isNamed ? Object.keys(mapAt(entry, part) ?? {}).map((name) => [...field, name]) : [field];
      for (const test of operators.length > 0 ? tests : []) {
        for (const operator of Object.keys(mapAt(canary, ...test) ?? {})) {
          if (operators.includes(operator)) continue;
          const message = `The provider '${provider}' cannot test by '${operator}' here.`;
          yield ignored([...test, operator], message, `Use ${operators.map((one) => `'${one}'`).join(' or ')}.`);
        }
      }
    }
  }
}

const HTTP_OPTIONS = ['corsPolicy', 'delegation', 'headers', 'retries', 'rewrite', 'timeout'];

/** Routing options and references that the provider does not read. */
export function* optionFaults(canary: Json, provider: FlaggerProvider): Iterable<Fault> {
  const router = ROUTERS[provider];
  const message = `The provider '${provider}' ignores this.`;
  const service = at(canary, ...SERVICE);
  const has = (...path: FieldPath): boolean => isSet(at(service, ...path));

  for (const option of provider === 'knative' ? [] : ROUTING_OPTIONS.filter((one) => has(one))) {
    if (!router.options?.includes(option)) {
      const fix = `Remove it. It is read by: ${providersWith((one) => one.options?.includes(option))}.`;
      yield ignored([...SERVICE, option], message, fix);
    } else if (isIstioTcp(canary, provider) && HTTP_OPTIONS.includes(option)) {
      yield ignored([...SERVICE, option], 'This is for HTTP, and the port is TCP.');
    }
  }
  if (provider === 'istio' && has('rewrite', 'type')) yield ignored([...SERVICE, 'rewrite', 'type'], message);
  if (provider === 'gatewayapi:v1' && has('corsPolicy', 'allowOrigins')) {
    yield ignored([...SERVICE, 'corsPolicy', 'allowOrigins'], message, "List the origins in 'allowOrigin'.");
  }
  for (const reference of ROUTER_REFERENCES) {
    if (reference === router.reference || !isSet(at(canary, 'spec', reference))) continue;
    const fix = `Remove it. It is read by: ${providersWith((one) => one.reference === reference)}.`;
    yield ignored(['spec', reference], `The provider '${provider}' routes nothing through this.`, fix);
  }
}

/** Settings that have no effect, or a bad one, on a Knative Service. */
export function* knativeFaults(canary: Json): Iterable<Fault> {
  const faults: Fault[] = [
    {
      field: ['spec', 'autoscalerRef'],
      message: 'Flagger never starts a Knative canary that has an autoscaler, and reports that only in its log.',
      fix: "Remove it, and set Knative's own autoscaling on the Service.",
    },
    ignored(
      ['spec', 'progressDeadlineSeconds'],
      'Flagger has no deadline on Knative: a revision that never gets ready stays in progress for ever.',
      'Remove it, or use a KnativeRollout, which has a deadline.',
    ),
    ignored(
      ['spec', 'skipAnalysis'],
      'On Knative, Flagger can report success while all traffic is still on the old revision.',
      'Remove it, and give a single step of 100 with no metrics.',
    ),
    ignored(
      ['spec', 'revertOnDeletion'],
      "On Knative, the clean-up can crash Flagger's controller, and the traffic still stays pinned.",
      'Remove it. In the commit that removes the Canary, give the Service a traffic block of 100% to latest.',
    ),
    ignored(
      [...ANALYSIS, 'stepWeightPromotion'],
      'On Knative, a stepped promotion can ask for shares that do not total 100, and then never ends.',
      'Remove it, and add higher steps instead.',
    ),
  ];
  yield* faults.filter(({ field }) => isSet(at(canary, ...field)));
}

/** Gates before each step, in a release that has no steps. */
export function* gatesWithoutSteps(canary: Json): Iterable<Fault> {
  if (!((numberAt(canary, ...ANALYSIS, 'iterations') ?? 0) > 0)) return;
  for (const [position, hook] of listAt(canary, ...ANALYSIS, 'webhooks').entries()) {
    if (textAt(hook, 'type') !== 'confirm-traffic-increase') continue;
    const message = 'A release by iterations has no steps, so this gate is never called.';
    yield ignored([...ANALYSIS, 'webhooks', position], message, 'Put the gate before the promotion.');
  }
}

export function* queriesWithoutKeda(canary: Json): Iterable<Fault> {
  const field = ['spec', 'autoscalerRef', 'primaryScalerQueries'];
  if (isSet(at(canary, ...field)) && textAt(canary, 'spec', 'autoscalerRef', 'kind') === 'HorizontalPodAutoscaler') {
    yield ignored(field, 'An HPA has no queries, so Flagger ignores these.', 'Remove them, or use KEDA.');
  }
}

/** The reference without which the provider cannot start. */
export function* missingReference(canary: Json, provider: FlaggerProvider): Iterable<Fault> {
  const { needs } = ROUTERS[provider];
  if (!needs || isSet(at(canary, 'spec', ...needs))) return;
  yield {
    field: ['spec', ...needs],
    message: `The provider '${provider}' cannot route without this, so the Canary never gets past Initializing.`,
    fix: `Name ${NEEDED[needs.at(-1) ?? '']}.`,
  };
}

const NEEDED: Readonly<Record<string, string>> = {
  ingressRef: 'the Ingress that leads to the service',
  routeRef: 'the ApisixRoute that leads to the service',
  gatewayRefs: 'the Gateway that the route attaches to',
  meshName: 'the App Mesh',
};
