import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';
import { compareText } from '../../lib/base/names';
import { commentOn, Declarations, declarationOf } from './declarations';
import { SectionWriter, table } from './sections';
import { TypeWriter } from './type-text';

// `npm run docs` writes docs/api.md from the built type declarations, and a test keeps the two in step.

export const API_PAGE = join(__dirname, '../../docs/api.md');

const INTRODUCTION = `# API reference

<!-- Written by 'npm run docs'. Edit the doc comments in constructs/, not this file. -->

This page lists everything that you can import from \`cdk8s-rollouts\`. Each topic links to a guide with examples, and the
[glossary](concepts.md#glossary) explains terms such as *gate*, *runner* and *round*.

- \`Duration\`, \`Size\`, \`Chart\`, \`ApiObject\` and \`JsonPatch\` come from cdk8s, and \`IConstruct\` is any construct.
- "One of" in the column "Required" marks alternatives: give one of those fields.
- A field such as \`root.name\` is inside the field \`root\`. It is required only if you give \`root\`.`;

/** Each folder of `constructs/` belongs to one topic. */
const TOPICS = [
  { title: 'The app and Flux', folders: ['flux'], guides: ['flux', 'images', 'pipelines'] },
  { title: 'Rollouts', folders: ['rollout'], guides: ['rollouts', 'gateway', 'statefulsets'] },
  { title: 'Metrics and webhooks', folders: ['analysis'], guides: ['metrics', 'metric-sources', 'confidence'] },
  { title: 'Release Jobs, upgrades and tasks', folders: ['upgrade', 'gate'], guides: ['gate', 'upgrades'] },
  { title: 'Existing YAML', folders: ['manifests'], guides: ['manifests', 'adoption'] },
  { title: 'Knative', folders: ['knative'], guides: ['knative'] },
  { title: 'Flagger', folders: ['flagger'], guides: ['flagger'] },
  { title: 'Pods and containers', folders: ['pod'], guides: ['pods'] },
  { title: 'Request matching', folders: ['routing'], guides: ['gateway'] },
  {
    title: 'Tests, errors and cluster settings',
    folders: ['testing', 'core'],
    guides: ['testing-your-charts', 'errors'],
  },
] as const;

function isValue({ flags }: TypeSymbol): boolean {
  return (flags & (SymbolFlags.Class | SymbolFlags.Function)) !== 0;
}

function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');
}

/** The text of docs/api.md. */
export function apiPage(): string {
  const declarations = new Declarations();
  try {
    return pageOf(declarations);
  } finally {
    declarations.close();
  }
}

function pageOf(declarations: Declarations): string {
  const exported = declarations.exportsOf('');
  // Anchors ignore case, so `dryRun` and `DryRun` would share one.
  const headingOf = (symbol: TypeSymbol): string => {
    const isTaken = exported.some(
      (one) => one !== symbol && isValue(one) && anchorOf(one.name) === anchorOf(symbol.name),
    );
    return isTaken ? `${symbol.name} (type)` : symbol.name;
  };
  const types = new TypeWriter(declarations, (symbol) => anchorOf(headingOf(symbol)));
  const sections = new SectionWriter(declarations, types, exported);
  const written = new Set(exported);

  const topics = TOPICS.map(({ title, folders, guides }) => {
    const own = folders.flatMap((folder) => declarations.exportsOf(folder));
    const bodies = new Map(own.map((symbol) => [symbol, sections.write(symbol)]));
    for (const symbol of types.linked) {
      if (written.has(symbol)) continue;
      written.add(symbol);
      bodies.set(symbol, [...sections.write(symbol), 'This type is not exported: write its value in place.']);
    }
    const rank = (symbol: TypeSymbol): number =>
      symbol.name === 'GitOpsApp' ? 0 : isValue(symbol) ? 1 : sections.owners.has(symbol) ? 3 : 2;
    const sorted = [...bodies.keys()].sort((a, b) => rank(a) - rank(b) || compareText(a.name, b.name));
    const summaries = sorted.filter(isValue).map((symbol) => {
      const [summary = ''] = commentOn(declarationOf(symbol)).text.split(/(?<=\.)\s/);
      return [types.link(symbol), summary];
    });
    const plainTypes = sorted.filter((symbol) => rank(symbol) === 2 && own.includes(symbol));
    return {
      index: [
        `**[${title}](#${anchorOf(title)})**`,
        table(['Name', 'What it does'], summaries),
        plainTypes.length > 0 ? `Types: ${plainTypes.map((symbol) => types.link(symbol)).join(', ')}.` : '',
      ],
      body: [
        `## ${title}`,
        `Guides: ${guides.map((guide) => `[${guide}.md](${guide}.md)`).join(', ')}.`,
        ...sorted.flatMap((symbol) => [`### ${headingOf(symbol)}`, ...(bodies.get(symbol) ?? [])]),
      ],
    };
  });
  const paragraphs = [
    INTRODUCTION,
    '## Index',
    ...topics.flatMap(({ index }) => index),
    ...topics.flatMap(({ body }) => body),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

if (process.argv[1] === __filename) writeFileSync(API_PAGE, apiPage());
