import type { KubeObject } from '../../kube/object';
import { Code, evaluate, type Statement, Variable } from './syntax';

/** An error or a warning from synth. */
export interface TrialFinding {
  readonly rule: string;
  readonly severity: string;
  /** The path of the construct. */
  readonly path: string;
  readonly prop?: string;
  readonly value?: unknown;
  readonly message: string;
  readonly fix: string;
}

interface Node {
  readonly path: string;
  findAll(): readonly { toJson?(): KubeObject; readonly kind?: string }[];
  addValidation(validation: { validate(): string[] }): void;
}

/** The outcome of running statements as a user's program would, with nothing written or printed. */
export class Trial {
  readonly findings: readonly TrialFinding[];
  private readonly variables: Map<Variable, unknown>;

  /** `exports` are those of cdk8s and of this package. The first statement declares the app. */
  constructor(statements: readonly Statement[], exports: object) {
    this.variables = evaluate(statements, exports);
    const app = statements[0]?.declares ?? new Variable('app');
    // A synth that fails hands over its warnings too, where one that succeeds would print them.
    const marker = 'This is only a trial.';
    this.nodeOf(app).addValidation({ validate: () => [marker] });
    try {
      evaluate([{ code: Code.call(['app', 'synthYaml']) }], { app: this.variables.get(app) });
      this.findings = [];
    } catch (error) {
      const findings: readonly TrialFinding[] | undefined = Object(error).findings;
      if (!findings) throw error;
      this.findings = findings.filter(({ message }) => message !== marker);
    }
  }

  pathOf(variable: Variable): string {
    return this.nodeOf(variable).path;
  }

  /** What a construct gives, or nothing if cdk8s cannot render that. */
  objectsOf(variable: Variable): KubeObject[] {
    try {
      const constructs = this.nodeOf(variable).findAll();
      return constructs.flatMap((construct) => (construct.kind && construct.toJson?.()) || []);
    } catch {
      return [];
    }
  }

  private nodeOf(variable: Variable): Node {
    return Object(this.variables.get(variable)).node;
  }
}
