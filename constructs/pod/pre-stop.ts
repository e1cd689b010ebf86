import type { Duration } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { mapAt } from '../../lib/base/json';
import { withPreStopSleep } from '../../lib/kube/pre-stop';
import { checkProps } from '../core/check';
import { adapt } from '../core/declare';
import { SynthError } from '../core/synth-error';
import { apiObjectOf, constructOf, positiveSeconds, secondsOf } from '../core/values';

const schema = z.object({
  workload: constructOf('Deployment', 'StatefulSet', 'DaemonSet'),
  duration: positiveSeconds.optional(),
});

/**
 * Adds a `preStop` sleep to a workload, so that its pods keep serving until they have left their Services. Each
 * container with no `preStop` hook sleeps for `duration`, 5 seconds by default, and the grace period grows by the same
 * time. The kubelet does the sleeping, so the image needs no `sleep` program.
 */
export function addPreStopSleep(workload: IConstruct, duration?: Duration): void {
  if (!Construct.isConstruct(workload)) {
    const message = 'addPreStopSleep needs a construct.';
    const fix = "Give the one that declares the workload, or for loaded YAML manifests.get('Deployment', name).";
    throw new SynthError([
      { rule: 'props/invalid', severity: 'error', path: '', prop: 'workload', value: workload, message, fix },
    ]);
  }
  const apiObject = checkProps(workload, schema, { workload, duration }) ? apiObjectOf(workload) : undefined;
  if (!apiObject) return;
  adapt(
    apiObject,
    (object) => {
      const podSpec = mapAt(object, 'spec', 'template', 'spec');
      if (podSpec) Object.assign(podSpec, withPreStopSleep(podSpec, secondsOf(duration)));
    },
    { ignoresImages: true },
  );
}
