import { describe, expect, test } from 'vitest';
import { consequencesOf, planOf } from '../../lib/commands/plan/commits';
import { shop, synth } from '../../support/app';
import { CHANGES, web } from './added-rollout';

describe.each(['Deployment', 'Service'] as const)('the commit that adds a rollout to a %s', (kind) => {
  test.each(CHANGES)('and %s is planned with a canary: %s', (_, hasCanary, change) => {
    const kinds = consequencesOf(planOf(web(kind), web(kind, change, {}))).map((one) => one.kind);

    expect(kinds.includes('canary')).toBe(hasCanary);
    expect(kinds).not.toContain('refused');
  });

  test('lets the runner read the ConfigMap and its copy, and no other but its ledger', () => {
    const { app, chart } = shop({ cluster: { prometheus: 'http://prometheus:9090' } });
    web(kind, {}, {})(chart);
    const { all } = synth(app);
    const { rules } = all('Role').find(({ metadata }) => metadata.namespace === 'shop');
    const copy = all('ConfigMap').find(({ metadata }) => metadata.name.startsWith('settings-'));

    expect(rules.filter(({ resources }) => resources.includes('configmaps'))).toMatchObject([
      { resourceNames: ['settings', copy.metadata.name], verbs: ['get'] },
      { resourceNames: ['shop-ledger'] },
    ]);
  });
});
