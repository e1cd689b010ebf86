import * as z from 'zod';
import { formatDuration, parseDuration } from '../../base/duration';
import { CliError } from '../../base/errors';
import { orderByDependency } from '../../base/graph';
import type { JsonObject } from '../../base/json';
import { SCHEDULE_SHAPE, type Schedule } from '../../base/schedule';
import { suggest } from '../../base/suggest';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import { type Cluster, clusterSchema } from '../../systems/cluster';
import { localFile, readLocalFile } from './local-file';
import { damaged } from './parse';

/** What `advance` needs to know of an environment that follows others, since it runs no app. */
export interface Pipeline extends Schedule {
  readonly environment: string;
  readonly follows: readonly string[];
  readonly soakMs: number;
  readonly approval: boolean;
  /** For the rules that each move has to pass. */
  readonly cluster: Cluster;
  /** The version that synth took from the lock of what it follows, by repository. */
  readonly images: ReadonlyMap<string, string>;
}

const KIND = 'Pipeline';

const schema = z.object({
  environment: z.string(),
  follows: z.array(z.string()).min(1),
  soak: z.string().refine((text) => parseDuration(text) !== undefined),
  approval: z.boolean(),
  ...SCHEDULE_SHAPE,
  cluster: clusterSchema,
  // Two lines for each, so that Git merges the changes of two neighbours.
  images: z.array(z.object({ repository: z.string(), version: z.string() })),
});

export function pipelineText(pipeline: Pipeline): string {
  const { environment, follows, soakMs, approval, timeZone, windows, freezes, cluster } = pipeline;
  const images = [...pipeline.images].sort().map(([repository, version]) => ({ repository, version }));
  const spec = {
    environment,
    follows,
    soak: formatDuration(soakMs),
    approval,
    timeZone,
    windows,
    freezes,
    cluster,
    images,
  };
  return localFile(KIND, environment, JSON.parse(JSON.stringify(spec)) as JsonObject);
}

/** @throws DamagedTree, or CliError for a newer format. Both name `path` */
export function pipelineIn(text: string, path: string = PIPELINE_FILE): Pipeline {
  const { data } = schema.safeParse(readLocalFile(KIND, path, text));
  if (!data) throw damaged(path);
  const { soak, images, ...rest } = data;
  return {
    ...rest,
    soakMs: parseDuration(soak) ?? 0,
    images: new Map(images.map(({ repository, version }) => [repository, version])),
  };
}

/**
 * Each after those that it follows.
 *
 * @throws CliError if one follows an environment that does not exist, or if they follow each other in a cycle
 */
export function inOrder(pipelines: readonly Pipeline[], environments: readonly string[]): Map<string, Pipeline> {
  for (const { environment, follows } of pipelines) {
    const missing = follows.find((name) => !environments.includes(name));
    if (missing === undefined) continue;
    const meant = suggest(missing, environments);
    throw new CliError(
      `The environment ${environment} follows '${missing}', and the app has no such environment.`,
      meant ? `Did you mean '${meant}'?` : "Correct 'follows.environments'.",
    );
  }
  const byName = new Map(pipelines.map((pipeline) => [pipeline.environment, pipeline]));
  const { order, cycles } = orderByDependency(pipelines, ({ follows }) =>
    follows.flatMap((name) => byName.get(name) ?? []),
  );
  const names = cycles[0]?.map(({ environment }) => environment);
  if (names) {
    throw new CliError(
      `The environments follow each other in a cycle: ${[...names, names[0]].join(' follows ')}.`,
      "Remove 'follows' from the one that should get changes first.",
    );
  }
  return new Map(order.map((pipeline) => [pipeline.environment, pipeline]));
}
