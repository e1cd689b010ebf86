export {
  type KnativeComponentOptions,
  type KnativeMinor,
  type KnativeOperatorOptions,
  KnativeUpgrade,
  type KnativeUpgradeProps,
} from './knative-upgrade';
export { ReleaseJob, type ReleaseJobProps } from './release-job';
export { Upgrade, type UpgradePhases, type UpgradeProps, type UpgradeTasks, type UpgradeVersion } from './upgrade';
