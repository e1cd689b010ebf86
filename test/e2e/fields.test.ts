import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { FIELD_CASES, inNamespace, WIDGET_CRD } from '../support/field-cases';
import { condition, eventually, KUSTOMIZATION, kube, PATIENT, ref, scenario, startRepository } from './harness';

scenario('Flux refuses the fields that the rules say it refuses, and applies the rest', [], async (context) => {
  const repository = await startRepository(context);
  const { namespace, checkout } = repository;
  await kube.apply(WIDGET_CRD);
  await eventually(() => kube.list('acme.example/v1/Widget'));

  const write = (folder: string, file: string, object: object): void => {
    mkdirSync(join(checkout, folder), { recursive: true });
    writeFileSync(join(checkout, folder, `${file}.yaml`), stringify(object, { nullStr: '' }));
  };
  for (const [position, [, , object]] of FIELD_CASES.entries()) {
    const name = `case-${position}`;
    const sourceRef = { kind: 'GitRepository', name: 'repository' };
    const spec = { sourceRef, path: `./${name}`, interval: '10m', prune: true };
    write(name, 'object', inNamespace(object, namespace, name));
    write('dist/flux', name, { ...ref(KUSTOMIZATION, name, namespace), spec });
  }
  await repository.push();

  for (const [position, [title, outcome]] of FIELD_CASES.entries()) {
    const ready = await eventually(async () => {
      const found = condition(await repository.get(KUSTOMIZATION, `case-${position}`), 'Ready');
      if (!/^(Reconciliation(Succeeded|Failed)|BuildFailed)$/.test(found?.reason ?? ''))
        throw new Error(`${title} is pending`);
      return found;
    }, PATIENT);
    expect
      .soft(ready?.status, `${title}: ${ready?.message}`)
      .toBe(['refused', 'repairable'].includes(outcome) ? 'False' : 'True');
  }
  const misspelt = FIELD_CASES.findIndex(([title]) => title === 'replica');
  expect((await repository.get('apps/v1/Deployment', `case-${misspelt}`)).spec.replicas).toBe(1);
});
