import { LockError, parseLocks } from '../../lock';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import { inheritedImages } from '../../synth/images/inherited';
import { versionText } from '../../synth/images/pins';
import { DamagedTree } from '../../synth/stored/parse';
import { type Pipeline, pipelineIn } from '../../synth/stored/pipeline';
import { splitPath } from '../../synth/stored/split';
import { isRolledBack } from '../../synth/stored/stored-chart';
import { DAMAGED, versionIn } from '../releases/history';
import type { Obstacle } from './result';
import { proofOf, type Sources } from './soak';

export type Clearance =
  /** With no `evidence`, no environment before this one has the chart. */
  { readonly ok: true; readonly evidence: readonly string[] } | ({ readonly ok: false } & Obstacle);

/** Judges a commit's version of a chart by what its counterparts did in the environments before one. */
export class Upstream {
  /** All the environments before it, also those that it follows through others. */
  readonly environments: readonly string[];
  private readonly stale = new Map<string, string | undefined>();

  constructor(
    private readonly sources: Sources,
    private readonly pipelines: ReadonlyMap<string, Pipeline>,
    private readonly pipeline: Pipeline,
  ) {
    const all = new Set(pipeline.follows);
    for (const name of all) for (const above of pipelines.get(name)?.follows ?? []) all.add(above);
    this.environments = [...all];
  }

  get follower(): string {
    return this.pipeline.environment;
  }

  /** An earlier environment in which the chart is held after a rollback. */
  holderOf(chart: string): string | undefined {
    return this.environments.find((name) => this.sources.history.currentRelease(name, chart).isRollback);
  }

  clearance(chart: string, position: number): Promise<Clearance> {
    const isDeletion = this.versionAt(this.pipeline.environment, chart, position).content === undefined;
    return this.clearedFor(this.pipeline, { chart, position, isDeletion });
  }

  /**
   * Flux's image automation changes the lock and the first environment, and not those that follow. Until the next
   * synth, their output holds an earlier image, for which the counterpart's result says nothing.
   */
  notSynthesized(position: number): Obstacle | undefined {
    const { history } = this.sources;
    const [folder, name] = splitPath(PIPELINE_FILE);
    const texts = [
      history.output(this.pipeline.environment).at(position).get(folder)?.get(name),
      history.lockAt(position),
    ];
    const key = texts.join('\0');
    if (!this.stale.has(key)) this.stale.set(key, staleImage(texts[0] ?? '', texts[1]));
    const reason = this.stale.get(key);
    return reason === undefined ? undefined : { cause: 'not-synthesized', reason };
  }

  /**
   * `provenAt` is the commit from which the environment below took its version. What is the same upstream as at that
   * commit was proven then. What differs has not been through the environment below, and has to be proven now.
   */
  private async clearedFor(
    { follows, soakMs }: Pipeline,
    asked: { chart: string; position: number; isDeletion: boolean },
    provenAt?: number,
  ): Promise<Clearance> {
    const { chart, position, isDeletion } = asked;
    const { history } = this.sources;
    const evidence = new Set<string>();
    for (const environment of follows) {
      const { stored, content } = this.versionAt(environment, chart, position);
      if (content === DAMAGED || history.output(environment).at(position).get('flux')?.size === undefined)
        return { ok: false, cause: 'not-synthesized', reason: `The output of ${environment} is missing or damaged.` };
      if (isRolledBack(stored))
        return { ok: false, cause: 'rolled-back', reason: `${environment} is rolled back, and held.` };

      let from = provenAt;
      const isProven = provenAt !== undefined && this.versionAt(environment, chart, provenAt).content === content;
      if (!isProven && (content !== undefined || (isDeletion && this.hasHad(environment, chart)))) {
        const proof = await proofOf(this.sources, { environment, chart, content, position }, soakMs);
        if (!proof.ok) return proof;
        evidence.add(proof.evidence);
        from = proof.record && history.positionOf(proof.record.commit);
      }
      const above = this.pipelines.get(environment);
      const clearance = above && (await this.clearedFor(above, asked, from));
      if (clearance && !clearance.ok) return clearance;
      for (const line of clearance?.evidence ?? []) evidence.add(line);
    }
    return { ok: true, evidence: [...evidence] };
  }

  private hasHad(environment: string, chart: string): boolean {
    const release = this.sources.history.currentRelease(environment, chart);
    return release.content !== undefined || release.previous !== undefined;
  }

  private versionAt(environment: string, chart: string, position: number): ReturnType<typeof versionIn> {
    return versionIn(this.sources.history.output(environment).at(position), chart);
  }
}

function staleImage(pipelineText: string, lockText: string | undefined): string | undefined {
  try {
    const { environment, follows, images } = pipelineIn(pipelineText);
    if (images.size === 0) return undefined;
    const inherited = inheritedImages(lockText === undefined ? new Map() : parseLocks(lockText), follows, [
      environment,
    ]);
    const [repository] =
      [...images].find(([name, version]) => versionText(inherited.images.get(name) ?? { tag: '' }) !== version) ?? [];
    return repository && `The lock has another tag for ${repository} than the output. Run 'rollouts synth' and commit.`;
  } catch (error) {
    if (error instanceof LockError || error instanceof DamagedTree)
      return 'The lock or the output is damaged at that commit.';
    throw error;
  }
}
