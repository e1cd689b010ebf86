export * from './analysis';
export * from './core';
export * from './flagger';
export * from './flux';
export * from './knative';
export * from './pod';
export * from './upgrade';
