export { type DryRun, type DryRunOptions, dryRun, type PlanStep, type ShippedObject } from './dry-run';
