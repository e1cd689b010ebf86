import { writeSync } from 'node:fs';
import { inspect } from 'node:util';
import { Construct } from 'constructs';
import { counted } from '../../lib/base/counted';
import type { Severity } from '../../lib/base/fault';
import { append, entryIn } from '../../lib/base/maps';
import { printable } from '../../lib/base/printable';

/** One error, warning or note that synth reports. */
export interface SynthFinding {
  /** A stable id, such as `knative/traffic-total`. */
  readonly rule: string;
  /** An `error` stops the synth. */
  readonly severity: Severity;

  /**
   * The `environment` of the app.
   *
   * @default - the app has none
   */
  readonly environment?: string;

  /** The path of the construct. */
  readonly path: string;

  /**
   * The prop that is wrong. If no prop sets the value, this is the field of the Kubernetes object.
   *
   * @default - the problem is not in a single prop
   */
  readonly prop?: string;

  /**
   * The value of that prop.
   *
   * @default - no value is shown
   */
  readonly value?: unknown;

  /** What is wrong, and what would happen in the cluster. */
  readonly message: string;

  /** How to fix the problem. */
  readonly fix: string;
}

/**
 * The error that synth throws, with all problems of the app. If it is not caught, the process prints the message with
 * no stack trace, and exits with 1.
 */
export class SynthError extends Error {
  /** The errors that stopped the synth, and its other findings. */
  readonly findings: readonly SynthFinding[];

  /** Identifies this error even if `instanceof` fails, as it does with two installed copies of the package. */
  override readonly name = 'SynthError';

  constructor(findings: readonly SynthFinding[]) {
    const errors = findings.filter((finding) => finding.severity === 'error').length;
    super(`${formatFindings(findings)}Synth failed with ${counted(errors, 'error')}.`);
    this.findings = findings;
  }
}

/**
 * Throws if any finding is an error, and otherwise prints them. `cdk8s synth` shows only stderr.
 *
 * @internal
 */
export function conclude(findings: readonly SynthFinding[]): void {
  if (findings.some((finding) => finding.severity === 'error')) {
    if (!process.listeners('uncaughtExceptionMonitor').includes(exitQuietly)) {
      process.on('uncaughtExceptionMonitor', exitQuietly);
    }
    throw new SynthError(findings);
  }
  if (findings.length > 0) process.stderr.write(formatFindings(findings));
}

/** The environment in which each warning was first printed. */
const printedIn = new Map<string, string>();

/**
 * As `conclude`, for one of a program's environments. They mostly share their code, so a warning that an earlier one
 * has printed is only counted.
 *
 * @internal
 */
export function concludeOnce(findings: readonly SynthFinding[]): void {
  if (findings.some(({ severity }) => severity === 'error')) conclude(findings);
  const repeats = new Map<string, SynthFinding[]>();
  const fresh = findings.filter((finding) => {
    const { environment, ...rest } = finding;
    const first = environment && entryIn(printedIn, formatFindings([rest]), () => environment);
    if (!first || first === environment) return true;
    append(repeats, first, finding);
    return false;
  });
  conclude(fresh);
  for (const [first, same] of repeats) {
    const rules = [...new Set(same.map(({ rule }) => rule))].join(', ');
    const count = counted(same.length, 'finding');
    process.stderr.write(`warning: ${same[0]?.environment}: also has ${count} of ${first}, above [${rules}]\n\n`);
  }
}

// A monitor, unlike a handler, leaves Node's treatment of all other errors as it is.
function exitQuietly(error: Error): void {
  const isHandled = process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback();
  if (!(error instanceof SynthError) || isHandled) return;
  // The process ends before a stream would drain, and a full pipe takes only part of a long report at a time.
  for (let rest = Buffer.from(`${error.message}\n`); rest.length > 0; ) {
    try {
      rest = rest.subarray(writeSync(2, rest));
    } catch (failure) {
      if ((failure as NodeJS.ErrnoException).code !== 'EAGAIN') break;
    }
  }
  // Node is about to exit with 1 anyway, and only exiting first keeps it from printing the stack trace. A handler that
  // sets `exitCode` would let the app's timers and sockets run on after the error.
  process.exit(1);
}

function formatFindings(findings: readonly SynthFinding[]): string {
  return findings
    .map(({ severity, environment, path, prop, value, message, fix, rule }) => {
      const given = prop === undefined ? '' : `, ${prop}${value === undefined ? '' : ` = ${show(value)}`}`;
      const place = `${environment ? `${environment}: ` : ''}${path || 'app'}`;
      const lines = [`${severity}: ${place}${given} [${rule}]`, `  ${message}`, `  Fix: ${fix}`];
      return `${lines.map(printable).join('\n')}\n\n`;
    })
    .join('');
}

const MAX_SHOWN = 160;
const SHOWN_DEPTH = 2;

function show(value: unknown): string {
  const shown = inspect(readable(value, SHOWN_DEPTH), { depth: SHOWN_DEPTH, breakLength: Infinity, compact: true });
  return shown.length > MAX_SHOWN ? `${shown.slice(0, MAX_SHOWN)}…` : shown;
}

/** Makes constructs and Durations print as a user knows them, also inside a list or an object. */
function readable(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Construct.isConstruct(value)) return { [inspect.custom]: () => `<${value.node.path}>` };
  const human: unknown = Reflect.get(value, 'toHumanString');
  if (typeof human === 'function') return { [inspect.custom]: () => human.call(value) };
  if (depth < 0) return value;
  if (Array.isArray(value)) return value.map((item) => readable(item, depth - 1));
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, readable(item, depth - 1)]));
}
