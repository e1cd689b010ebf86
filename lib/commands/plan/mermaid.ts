import { clip } from '../../base/text';
import type { Timeline } from '../../base/timeline';
import type { Consequence, Kind } from '../../forecast/consequence';
import type { Stage } from '../../forecast/forecast';
import { printable } from '../shared/terminal';
import { tally } from './headline';
import { isAlarming, stageName, titleOf } from './wording';

/** GitHub draws no graph with more edges than 500, and no one reads one long before that. */
const MAX_NODES = 60;
/** What the runner does one after the other. The rest of a stage is applied at once. */
const SEQUENTIAL: readonly Kind[] = ['job', 'upgrade', 'refused'];
const MINOR: readonly Kind[] = ['creates', 'updates', 'leaves', 'runner', 'keeps-pods'];

const SETTINGS = '%%{init: {"flowchart": {"wrappingWidth": 320, "nodeSpacing": 20, "rankSpacing": 30}}}%%';

/** In a node, these replace the whole sentence about an object. */
const VERBS: Partial<Record<Kind, string>> = {
  canary: 'canary of',
  promotes: 'promotes',
  restarts: 'restarts',
  revision: 'new revision of',
  traffic: 'shifts traffic of',
  helm: 'upgrades',
  prunes: 'deletes',
  recreates: 're-creates',
  immutable: 'fails on',
  adopts: 'takes over',
};

/** A label of some lines. Mermaid reads `#NN;` as a character, and only what is listed here as itself. */
function quoted(...lines: readonly string[]): string {
  const escaped = (line: string): string =>
    clip(printable(line), 90).replace(/[^\p{L}\p{N} ,./→–%…-]/gu, (character) => `#${character.codePointAt(0)};`);
  return `"${lines.filter(Boolean).map(escaped).join('<br>')}"`;
}

function labelOf({ kind, text, object, timeline, promotion }: Consequence): string {
  const verb = promotion === 'full' ? 'skips the analysis of' : VERBS[kind];
  return quoted(verb && object ? `${verb} ${titleOf(object)}` : text, timeline ? stepsOf(timeline) : '');
}

function stepsOf({ asks, steps }: Timeline): string {
  const sizes = steps.map(({ asked }) => asked);
  const shown = sizes.length > 6 ? [...sizes.slice(0, 3), '…', sizes.at(-1)] : sizes;
  return `${shown.join(' → ')}${asks === 'pods' ? ' pods' : ' %'}`;
}

/** The order of a change as a Mermaid graph, or nothing where there is no order to show or too much. */
export function renderGraph(stages: readonly Stage[]): string | undefined {
  const major = stages.map(({ consequences }) => consequences.filter(({ kind }) => !MINOR.includes(kind)));
  const isDetailed = stages.length + major.flat().length <= MAX_NODES;
  const hasOrder = stages.some(({ waitsFor }) => waitsFor.length > 0) || major.flat().length > 1;
  if (!hasOrder || stages.length > MAX_NODES) return undefined;

  const ids = new Map(stages.map(({ kustomization }, position) => [kustomization, `s${position}`]));
  const lines = stages.flatMap((stage, position) => {
    const [id, name] = [`s${position}`, stageName(stage.kustomization)];
    const own = major[position] ?? [];
    const body =
      isDetailed && own.length > 0 ? subgraph(id, name, own) : [`${id}[${quoted(name, tally([stage]).join(', '))}]`];
    return [...body, ...stage.waitsFor.map((earlier) => `${ids.get(earlier)} --> ${id}`)];
  });
  return [
    SETTINGS,
    'flowchart TB',
    ...[...lines, 'classDef alarm stroke:#d1242f,stroke-width:3px'].map((line) => `  ${line}`),
  ].join('\n');
}

function subgraph(id: string, name: string, consequences: readonly Consequence[]): string[] {
  const lines: string[] = [];
  let [earlier, group]: [string[], string[]] = [[], []];
  let last: string | undefined;
  for (const [position, consequence] of consequences.entries()) {
    const { kind, tasks } = consequence;
    const node = `${id}n${position}`;
    const phase = SEQUENTIAL.includes(kind) && (tasks || kind !== 'job') ? node : kind === 'canary' ? kind : 'apply';
    if (phase !== last) [earlier, group, last] = [group, [], phase];
    group.push(node);
    lines.push(
      `${node}[${labelOf(consequence)}]${isAlarming(consequence) ? ':::alarm' : ''}`,
      ...earlier.map((from) => `${from} --> ${node}`),
    );
  }
  // Nodes with no edge between them are laid out across the direction, so TB gives a row.
  const direction = lines.length > consequences.length ? 'LR' : 'TB';
  return [`subgraph ${id}[${quoted(name)}]`, ...[`direction ${direction}`, ...lines].map((line) => `  ${line}`), 'end'];
}
