import { ciNameOf } from '../ci/names';
import type { PackageManager } from './package-managers';

// The jobs' work is in `rollouts ci`, so it is the same on both hosts, and a new version of the package updates it.

export interface WorkflowOptions {
  /** The project's folder in its repository, ending in '/', or empty at its top. */
  readonly prefix: string;
  readonly manager: PackageManager;
  readonly hasTests: boolean;
}

/** JSON is a string in YAML too. */
export function literal(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : JSON.stringify(text);
}

const DOCS = 'docs/ci.md in the package cdk8s-rollouts';
const UPDATE =
  "Commits what follows from Flux's new tags, opens a rollback for a failed release, and advances what has passed.";

/** The shell adds the flag only if the variable is set, and its value stays one word. */
const APPROVE = `\${ROLLOUTS_APPROVE:+--approve="$ROLLOUTS_APPROVE"}`;

/**
 * By file name. They are two, since a job that is skipped counts as a check that has passed: in one workflow, a push
 * would give each pull request such a check of the required name.
 */
export function githubWorkflows({ prefix, manager, hasTests }: WorkflowOptions): Map<string, string> {
  const name = ciNameOf(prefix);
  const folder = literal(`./${prefix}`.replaceAll('${{', () => `\${{ '\${{' }}`));
  const steps = (depth: number): string => `    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: ${folder}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: ${depth}
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
${manager.install.map((line) => `      - run: ${line}`).join('\n')}`;

  const review = `# Verifies the output of a pull request, checks it, and comments the plan. See ${DOCS}.
name: ${name}

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${name}-\${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    # Require this check on the default branch, and keep its name: ${name}-update.yml posts a status of that name.
    name: ${name}
${steps(2)}
      - run: ${manager.rollouts} ci review
        env:
          GITHUB_TOKEN: \${{ github.token }}
${hasTests ? `      - run: ${manager.name} test\n` : ''}`;

  const update = `# ${UPDATE}
# See ${DOCS}.
name: ${name}-update

on:
  push:
  schedule:
    - cron: "7,37 * * * *"
  workflow_dispatch:
    inputs:
      approve:
        description: The environment whose release you approve, if any
        type: string

permissions:
  contents: write
  pull-requests: write
  statuses: write

jobs:
  update:
    if: github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    concurrency: ${name}-update
${steps(0)}
      - run: ${manager.rollouts} ci update --commit-statuses github ${APPROVE}
        env:
          # What the workflow's own token pushes starts no workflow. If other workflows have to run, add this secret.
          GITHUB_TOKEN: \${{ secrets.ROLLOUTS_TOKEN || github.token }}
          ROLLOUTS_APPROVE: \${{ inputs.approve }}
`;
  return new Map([
    [`${name}.yml`, review],
    [`${name}-update.yml`, update],
  ]);
}

export function gitlabPipeline({ prefix, manager, hasTests }: WorkflowOptions): string {
  const name = ciNameOf(prefix);
  // GitLab expands variables in a variable's value, and `$$` is its own '$'.
  const folder = prefix === '' ? '' : `\n    ROLLOUTS_FOLDER: ${literal(`./${prefix}`.replaceAll('$', '$$$$'))}`;
  const setUp = [...(prefix === '' ? [] : ['cd "$ROLLOUTS_FOLDER"']), ...manager.install];

  return `# These jobs need a token and a schedule. See ${DOCS}.
.${name}:
  image: node:24
  timeout: 30m
  variables:
    GIT_DEPTH: "0"${folder}
  before_script:
${setUp.map((line) => `    - ${line}`).join('\n')}

# Verifies the output, checks it, and comments the plan.
${name}-review:
  extends: .${name}
  interruptible: true
  rules:
    # The other job has checked its own requests.
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ /^${name}\\// && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - ${manager.rollouts} ci review
${hasTests ? `    - ${manager.name} test\n` : ''}
# ${UPDATE}
# To approve a release, run a pipeline with the variable ROLLOUTS_APPROVE set to its environment.
${name}-update:
  extends: .${name}
  resource_group: ${name}-update
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - ${manager.rollouts} ci update --commit-statuses gitlab ${APPROVE}
`;
}
