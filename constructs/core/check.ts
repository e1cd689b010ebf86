import type { IConstruct } from 'constructs';
import type * as z from 'zod';
import { formatPath } from '../../lib/base/json';
import { type ShapeFault, shapeFaults } from '../../lib/base/schema';
import { collect } from './collect';
import { judge } from './judge';
import { clusterOf, isUnderGitOpsApp, note, notesOn } from './notes';
import { conclude, type SynthFinding } from './synth-error';

/** A problem that only a construct can see, because it does not show in the objects. It is an error by default. */
export type OwnFinding = Omit<SynthFinding, 'path' | 'severity'> & Partial<Pick<SynthFinding, 'severity'>>;

/**
 * Stores a finding for synth, which reports them all together. Constructors never throw: that would show only the
 * first.
 */
export function report(scope: IConstruct, problem: OwnFinding): void {
  watch(scope);
  const { findings = [] } = notesOn(scope);
  // An adaptation reports again each time its object is rendered.
  if (findings.some(({ prop, message }) => prop === problem.prop && message === problem.message)) return;
  note(scope, { findings: [...findings, { severity: 'error', ...problem, path: scope.node.path }] });
}

/** Reports an error after which the construct cannot declare its objects in full. */
export function refuse(scope: IConstruct, problem: OwnFinding): void {
  report(scope, problem);
  note(scope, { refused: true });
}

/**
 * Reports each way in which props violate their schema, and says whether they can be used. If not, the construct should
 * still declare its main object with a name alone, so that the code after it continues to the synth.
 */
export function checkProps(
  scope: IConstruct,
  schema: z.ZodType,
  props: unknown,
  showsValue = (_: ShapeFault) => true,
): boolean {
  watch(scope);
  const problems = shapeFaults(schema, props);
  for (const fault of problems) {
    const { path, value, ...problem } = fault;
    refuse(scope, { ...problem, value: showsValue(fault) ? value : undefined, prop: formatPath(path) || 'props' });
  }
  return problems.length === 0;
}

/** The fix for a construct that is in a plain `App`. */
export const NEEDS_GITOPS_APP =
  "Use 'new GitOpsApp()' in place of 'new App()'. In a test, use it with 'dryRun(app)' in place of 'Testing.synth'.";

const NOT_AS_SHIPPED: SynthFinding = {
  rule: 'synth/not-as-shipped',
  severity: 'warning',
  path: '',
  message:
    "'Testing.synth' and 'chart.toJson' leave out what GitOpsApp adds, such as image tags from the lock and the hashes in names.",
  fix: "Use 'dryRun(app).objects', from cdk8s-rollouts, to get the objects as they are shipped.",
};

/** Makes a plain `App` or `Testing.synth` run the rules. `GitOpsApp` runs them itself. */
function watch({ node: { root } }: IConstruct): void {
  if (notesOn(root).watched) return;
  note(root, { watched: true });

  // cdk8s validates the whole app once for each chart.
  const shown = new Set<string>();
  root.node.addValidation({
    validate: () => {
      if (notesOn(root).building) return [];
      const { entries, findings } = collect(root.node.findAll());
      const bypassed = isUnderGitOpsApp(root) ? [NOT_AS_SHIPPED] : [];
      const fresh = [...bypassed, ...findings, ...judge(entries, clusterOf(root), () => undefined)].filter(
        (finding) => {
          const key = `${finding.path} ${finding.prop} ${finding.message}`;
          return finding.severity === 'error' || (!shown.has(key) && shown.add(key));
        },
      );
      conclude(fresh);
      return [];
    },
  });
}
