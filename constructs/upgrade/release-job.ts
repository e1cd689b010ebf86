import { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { contentHash } from '../../lib/base/hash';
import { mapAt } from '../../lib/base/json';
import { strict } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { podTemplatePath } from '../../lib/kube/pod-template';
import { versionHash } from '../../lib/synth/gate/config';
import { checkProps } from '../core/check';
import { apiObjectOf, constructOf } from '../core/values';
import type { GateBuilder } from '../gate/gate-builder';
import { declareTemplate, finishTemplate, type JobOptions, jobShape } from '../gate/job-options';
import { checkGate, enlist, nameInChart } from '../gate/work';
import { type ContainerOptions, containerShape } from '../pod/container';
import { POD_PROPS } from '../pod/pod';

export interface ReleaseJobProps extends JobOptions {
  /** The container to run. The Job succeeds when it exits with 0. */
  readonly container: ContainerOptions;

  /**
   * With `before`, Flux applies the chart's release only after the Job has succeeded. With `after`, the Job runs once
   * the release is healthy, and the charts that depend on this one wait for it.
   *
   * @default 'before'
   */
  readonly when?: 'before' | 'after';

  /**
   * The Job also runs again when one of these objects changes, such as the workload that a smoke test calls.
   *
   * @default - the Job runs again only when its pod spec, or a ConfigMap that it uses, changes
   */
  readonly triggers?: readonly IConstruct[];
}

const schema = strict<ReleaseJobProps>({
  ...jobShape,
  container: strict<ContainerOptions>(containerShape),
  when: z.enum(['before', 'after']).optional(),
  triggers: z.array(constructOf()).optional(),
});

/**
 * A Job that runs before or after its chart's release, such as a database migration. It runs once each time its pod
 * spec changes, as with a new image. Several Jobs run one at a time, in the order of the code.
 */
export class ReleaseJob extends Construct {
  /** The Job as it appears in Git: suspended, as a template for the copy that runs. Synth adds a hash to its name. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: ReleaseJobProps) {
    super(scope, id);
    const name = nameInChart(this);
    const isValid = [checkProps(this, schema, props), checkGate(this, 'A ReleaseJob')].every(Boolean);
    if (!isValid) {
      this.apiObject = new ApiObject(this, 'Resource', {
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: name || 'job' },
      });
      return;
    }

    const { when = 'before' } = props;
    const place = { id: 'Resource', name, onInstall: when === 'before', props: POD_PROPS } as const;
    this.apiObject = declareTemplate(this, place, props.container, props);

    enlist(this, (gate) => {
      const job = gate.app.objectOf(this.apiObject);
      if (!job) return;
      const triggers = (props.triggers ?? []).flatMap((trigger) => apiObjectOf(trigger) ?? []);
      const checksum = contentHash(
        [job, ...triggers.map(gate.app.objectOf)].map((object) => fingerprint(gate, object)),
      );
      const task = { ...finishTemplate(gate, this, job, when, props), id: 'job', checksum };
      (when === 'before' ? gate.steps : gate.after).push({ type: 'job', name, retry: gate.retriesOf(name), task });
    });
  }
}

/** For a workload, covers only its pods and their config, so that scaling it or a longer timeout is not a change. */
function fingerprint(gate: GateBuilder, object: KubeObject | undefined): string {
  const path = object && podTemplatePath(object);
  if (!path) return contentHash({ ...object, metadata: undefined });
  return versionHash({ spec: mapAt(object, ...path, 'spec') }, object.metadata.namespace, gate.app.index);
}
