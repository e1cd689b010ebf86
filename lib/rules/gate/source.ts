import { textAt } from '../../base/json';
import { gatedReleaseOf } from '../../diff/gated-release';
import { KUSTOMIZATION } from '../../systems/flux/names';
import type { Rule } from '../core/rule';

export const bucketSource: Rule = {
  id: 'gate/bucket-source',
  severity: 'warning',
  summary: 'A gate reads a Bucket, which has no atomic commits, so a partial upload passes the gate.',
  types: [KUSTOMIZATION],
  *check(gate, { index }) {
    if (textAt(gate, 'spec', 'sourceRef', 'kind') !== 'Bucket') return;
    const chart = gatedReleaseOf(gate, index);
    if (chart?.gate !== gate) return;
    yield {
      field: ['spec', 'sourceRef', 'kind'],
      message: `A Bucket has no atomic commits. If Flux reads it during an upload, the new files of '${chart.release.metadata.name}' pass the old gate, with no Job and no canary.`,
      fix: 'Use a GitRepository or an OCIRepository. Or suspend the Bucket during each upload, and waive this rule.',
    };
  },
};
