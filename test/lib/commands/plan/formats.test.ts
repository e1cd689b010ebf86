import { describe, expect, test } from 'vitest';
import { MAX_BYTES, renderMarkdown } from '../../../../lib/commands/plan/markdown';
import { renderGraph } from '../../../../lib/commands/plan/mermaid';
import { renderText } from '../../../../lib/commands/plan/text';
import { canary, hpa, manifest, planOf, web } from './commits';

const screen = { hasColor: false, width: Infinity };
const FORMATS = {
  text: (report) => renderText(report, screen),
  markdown: renderMarkdown,
  json: (report) => JSON.stringify(report),
} satisfies Record<string, typeof renderMarkdown>;

describe.each(Object.entries(FORMATS))('as %s', (_, render) => {
  test("a Secret's values never show, though its changed keys do", () => {
    const secrets = (value: string) => {
      const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': `{"data":"${value}"}` };
      return [
        manifest(
          'v1/Secret',
          'a',
          { immutable: true, stringData: { password: value, [value.slice(0, 3)]: `${value}\nmore` } },
          { annotations },
        ),
        manifest('v1/Secret', 'b', value.startsWith('old') ? {} : { data: { key: btoa(value) } }),
        manifest('v1/Secret', value.slice(0, 3), { stringData: { value } }),
        manifest('isindir.github.com/v1alpha3/SopsSecret', 'c', {
          spec: { secretTemplates: [{ name: value.slice(0, 3), stringData: { value } }] },
        }),
      ];
    };
    const output = render(planOf(secrets('old-hunter2'), secrets('new-hunter2')));
    expect(output).not.toContain('hunter2');
    expect(output).not.toContain(btoa('new-hunter2'));
    expect(output).toContain('stringData.password');
  });

  test("users' text cannot steer a terminal", () => {
    const config = (text: string) => [
      manifest('v1/ConfigMap', 'a\x1b[2J', { data: { '\x07': text, lines: `${text}\n` } }),
    ];
    expect(
      [...render(planOf(config('a'), config('\x1b]0;title\x07\r')))].filter(
        (character) => character < ' ' && character !== '\n',
      ),
    ).toEqual([]);
  });
});

test('the terminal shows consequences and bars first, and then fields', () => {
  const at = (image: string) => [web({ image }), hpa(2, 4), canary({ stepWeights: [5, 50] })];
  expect(renderText(planOf(at('web:1'), at('web:2')), { hasColor: false, width: 80 })).toBe(
    `Against base: 1 canary.

What will happen
    • starts Flagger's canary of Deployment shop/web (web 1 → 2)
        step  at  asked  reached                   canary pods  rounds
        1     1m  5%     █··················· 5%   2–4          1
        2     2m  50%    ██████████·········· 50%  2–4          1
        Promoted after 5m at the earliest. Rolled back after 5m if every round
        fails, and after 6m at the latest.

What differs

  ~ Deployment shop/web
      ~ spec.template.spec.containers[web].image: web:1 → web:2

This assumes that the cluster runs the base. Times include only analysis rounds,
not waits for pods, tasks, webhooks and pauses.
`,
  );
});

describe('markdown', () => {
  test("users' text makes no markup, link or mention, and ends no fence", () => {
    const name = '<img src=x> **b** [a](b) @team https://example.com `';
    const at = (text: string) => [manifest('v1/ConfigMap', name, { data: { text } })];
    const output = renderMarkdown(planOf(at('a\n'), at('```\n# b\n')));

    expect(output).toContain(
      '- updates ConfigMap shop/\\<img src=x\\> \\*\\*b\\*\\* \\[a\\](b) `@team` `https://example.com` \\`\n',
    );
    expect(output).toMatch(/^````diff\n(?:[ +~-].*\n)+````$/m);
  });

  test('a plan of any size fits a comment, and keeps its deletions', () => {
    const many = (image: string) => Array.from({ length: 900 }, (_, i) => web({ image, name: `web-${i}` }));
    const output = renderMarkdown(planOf([...many('web:1'), manifest('v1/Service', 'zzz')], many('web:2')));

    expect(Buffer.byteLength(output)).toBeLessThanOrEqual(MAX_BYTES);
    expect(output).toContain('Service shop/zzz**');
    expect(output).toMatch(/Cut to fit a comment: \d+ items left out/);
  });
});

describe('the graph', () => {
  const tasks = [{ label: 'a', does: 'b' }];

  test('puts Jobs in turn, canaries side by side, and each stage after those that it waits for', () => {
    const consequences = [
      { kind: 'job', text: 'first', tasks },
      { kind: 'upgrade', text: 'second', tasks },
      { kind: 'canary', text: 'left' },
      { kind: 'canary', text: 'right' },
    ] as const;
    const graph = renderGraph([
      { kustomization: 'gate', waitsFor: [], consequences },
      { kustomization: 'release', waitsFor: ['gate'], consequences: [{ kind: 'updates', text: 'all' }] },
    ]);
    expect(graph?.match(/\w+ --> \w+/g)).toEqual(['s0n0 --> s0n1', 's0n1 --> s0n2', 's0n1 --> s0n3', 's0 --> s1']);
  });

  test("keeps users' text inside its label", () => {
    const consequences = [
      { kind: 'job', text: '"] --> x\nclick x <b>`a`', tasks },
      { kind: 'job', text: 'next', tasks },
    ] as const;
    expect(renderGraph([{ kustomization: 'a', waitsFor: [], consequences }])).toContain(
      's0n0["#34;#93; --#62; x#92;nclick x #60;b#62;#96;a#96;"]',
    );
  });
});
