import type { Rule } from '../core/rule';
import { appliedObjectRules } from './applied-objects';
import { removedTemplateField } from './commit-template';
import { dependencyRules } from './dependencies';
import { driftRules } from './drift';
import { healthRules } from './health';
import { imagePolicyRules } from './image-policies';
import { jobWriteRules } from './job-writes';
import { jobRules } from './jobs';
import { kindRules } from './kinds';
import { kustomizationSettingRules } from './kustomization-settings';
import { markerRules } from './markers';
import { orderingRules } from './ordering';
import { substitutionRules } from './substitution';

export const fluxRules: readonly Rule[] = [
  ...kindRules,
  ...dependencyRules,
  ...orderingRules,
  ...healthRules,
  ...appliedObjectRules,
  ...jobRules,
  ...jobWriteRules,
  ...driftRules,
  ...substitutionRules,
  ...markerRules,
  ...imagePolicyRules,
  removedTemplateField,
  ...kustomizationSettingRules,
];
