export type { GatewayReference } from './gateway';
export type { TextMatch } from './text-match';
