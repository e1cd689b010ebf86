/** What a team says about its service. All else is policy. */
export interface Service {
  readonly name: string;
  readonly team: string;
  readonly version: string;
  readonly tier: 'critical' | 'standard';
}

const TEAMS = ['billing', 'catalog', 'checkout', 'growth', 'identity', 'logistics', 'media', 'search'];

/** Made up here. A real one comes from a service catalogue, or from a file for each team. */
export const SERVICES: readonly Service[] = TEAMS.flatMap((team) =>
  Array.from({ length: 25 }, (_, position): Service => {
    return { name: `${team}-${position + 1}`, team, version: '1.0.0', tier: position < 3 ? 'critical' : 'standard' };
  }),
);
