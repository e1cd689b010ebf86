import { CliError } from '../../base/errors';
import { suggest } from '../../base/suggest';
import type { StepPlan } from '../../protocol/plan';
import { allSteps } from '../../protocol/plan';
import type { RolloutPlan } from '../../protocol/rollout-plan';
import { noSuch, type OutputChart } from './output';

/** A construct that a runner carries out. */
export interface Work<T> {
  /** `<chart>/<construct>`, as the lock has it. */
  readonly name: string;
  readonly plan: T;
}

export function rolloutsOf({ name, jobs }: OutputChart): Work<RolloutPlan>[] {
  const plans = jobs.flatMap(({ plan }) => plan.rollouts);
  return plans.map((plan) => ({ name: `${name}/${plan.name}`, plan }));
}

export function stepsOf({ name, jobs }: OutputChart): Work<StepPlan>[] {
  return jobs.flatMap(({ plan }) => allSteps(plan)).map((plan) => ({ name: `${name}/${plan.name}`, plan }));
}

/** The one that a user means by its whole name, or by its chart or its own name alone. `what` names their kind. */
export function findWork<T>(
  asked: string,
  all: readonly Work<T>[],
  charts: readonly OutputChart[],
  what: string,
): Work<T> {
  const namesOf = ({ name }: Work<T>): string[] => [name, ...name.split('/')];
  const [found, ...others] = all.filter((work) => namesOf(work).includes(asked));
  if (found && others.length === 0) return found;
  if (found) {
    const names = [found, ...others].map(({ name }) => name);
    throw new CliError(`'${asked}' matches more than one ${what}.`, `Use one of: ${names.join(', ')}.`);
  }

  const isFlaggers = charts.some(({ name, canaries }) =>
    canaries.some(({ metadata }) => [name, metadata.name, `${name}/${metadata.name}`].includes(asked)),
  );
  if (isFlaggers) {
    const fix =
      "To have Flagger try again, change the target's pod template. To skip its analysis, set 'skipAnalysis'.";
    throw new CliError(`'${asked}' is rolled out by Flagger, not by a gate.`, fix);
  }
  if (all.length === 0) throw new CliError(`The output has no ${what}.`);
  const part = suggest(asked, all.flatMap(namesOf));
  const meant = all.filter((work) => part !== undefined && namesOf(work).includes(part));
  const message = `There is no ${what} '${asked}'.`;
  if (meant.length === 0)
    throw noSuch(
      message,
      asked,
      all.map(({ name }) => name),
    );
  throw new CliError(message, `Did you mean ${meant.map(({ name }) => `'${name}'`).join(' or ')}?`);
}
