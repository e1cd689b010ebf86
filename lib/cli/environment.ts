import type { Flag } from './command';

export const ENVIRONMENT: Flag = { value: 'NAME', help: 'The environment, if the app has several' };
