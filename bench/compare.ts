// One cluster size: time the starts, warm both products, then let them take turns.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Product } from '../test/support/index.ts';
import { Contender, PRODUCT_NAMES } from './contender.ts';
import type { Load } from './load.ts';
import type { ClusterPlan, SpeedPlan, TrialSize } from './plan.ts';
import { type Summary, summarise } from './statistics.ts';
import { MIB, runTrial, type Trial } from './trial.ts';
import { type WarmUp, warmUp } from './warm-up.ts';

const IDLE_BEFORE_MEMORY_MS = 1000;

/** `idleCpuPercent` is what a cluster took, of one core, from the other product's trial. */
export type Measure = keyof Trial | 'startSeconds' | 'idleMib' | 'idleCpuPercent';

export interface Outcome {
  readonly warmUp: WarmUp | undefined;
  readonly measures: Partial<Record<Measure, Summary>>;
}

export interface Comparison extends ClusterPlan, Partial<Record<Product, Outcome>> {
  /** Lograft's median over Kafka's. */
  readonly ratios: Partial<Record<Measure, number>>;
}

export async function compare(load: Load, plan: SpeedPlan, cluster: ClusterPlan): Promise<Comparison> {
  const entrants = plan.products.map((product) => new Entrant(load, product, cluster.brokers));
  // Each pair is in the opposite order to the last, so that a drift of the machine favours neither.
  const inTurn = (index: number): Entrant[] => (index % 2 === 0 ? entrants : entrants.toReversed());
  try {
    for (let index = 0; index < plan.starts; index++) {
      const isLast = index === plan.starts - 1;
      for (const entrant of inTurn(index)) {
        await entrant.start(isLast ? plan.profileDirectory : undefined);
        if (!isLast) await entrant.stop();
      }
    }
    for (const entrant of entrants) await entrant.warm(cluster);
    for (let index = 0; index < plan.trials; index++) {
      for (const entrant of inTurn(index)) {
        const trial = (): Promise<void> =>
          entrant.trial(`trial ${index + 1} of ${plan.trials}`, cluster.trial);
        await (entrants.find((other) => other !== entrant)?.standBy(trial) ?? trial());
      }
    }
  } finally {
    await Promise.all(entrants.map((entrant) => entrant.stop()));
  }
  const outcomes: Partial<Record<Product, Outcome>> = {};
  for (const entrant of entrants) outcomes[entrant.product] = entrant.outcome();
  return { ...cluster, ...outcomes, ratios: ratiosOf(outcomes) };
}

function ratiosOf({ lograft, kafka }: Partial<Record<Product, Outcome>>): Comparison['ratios'] {
  const ratios: Comparison['ratios'] = {};
  for (const [measure, ours] of Object.entries(lograft?.measures ?? {}) as [Measure, Summary][]) {
    const theirs = kafka?.measures[measure]?.median ?? 0;
    if (theirs > 0) ratios[measure] = ours.median / theirs;
  }
  return ratios;
}

/** A product's samples, and the cluster that it has up at the moment. */
class Entrant {
  private readonly samples = new Map<Measure, number[]>();
  private current: Contender | undefined;
  private warmedUp: WarmUp | undefined;

  constructor(
    private readonly load: Load,
    readonly product: Product,
    private readonly brokers: number,
  ) {}

  async start(profileDirectory: string | undefined): Promise<void> {
    const contender = await Contender.prepare(this.load, this.product, this.brokers, profileDirectory);
    this.current = contender;
    const startSeconds = await contender.explaining(contender.start());
    await sleep(IDLE_BEFORE_MEMORY_MS);
    const idleMib = (await contender.explaining(contender.quiet())).residentBytes / MIB;
    this.record({ startSeconds, idleMib });
    this.say(`started in ${startSeconds.toFixed(2)} s, ${idleMib.toFixed(0)} MiB`);
  }

  async warm({ warmUpRound, warmUpLimitSeconds }: ClusterPlan): Promise<void> {
    this.warmedUp = await warmUp(async () => {
      const round = await this.run('warm-up', warmUpRound);
      const { produceCpuSecondsPerGb, consumeCpuSecondsPerGb, latencyCpuSecondsPerGb } = round;
      return { produceCpuSecondsPerGb, consumeCpuSecondsPerGb, latencyCpuSecondsPerGb };
    }, warmUpLimitSeconds);
  }

  async trial(label: string, size: TrialSize): Promise<void> {
    this.record(await this.run(label, size));
  }

  /** An idle cluster is metered rather than frozen: on thawing, its nodes would take each other for dead. */
  async standBy(otherTrial: () => Promise<void>): Promise<void> {
    const { contender } = this;
    const cpuSeconds = async (): Promise<number> =>
      (await contender.explaining(contender.usage())).cpuSeconds;
    const [beforeSeconds, startMs] = [await cpuSeconds(), performance.now()];
    await otherTrial();
    const cores = (((await cpuSeconds()) - beforeSeconds) * 1000) / (performance.now() - startMs);
    this.record({ idleCpuPercent: 100 * cores });
  }

  async stop(): Promise<void> {
    await this.current?.destroy();
    this.current = undefined;
  }

  outcome(): Outcome {
    const summaries = [...this.samples].map(([measure, samples]) => [measure, summarise(samples)] as const);
    return { warmUp: this.warmedUp, measures: Object.fromEntries(summaries) };
  }

  private get contender(): Contender {
    if (this.current === undefined) throw new Error(`${PRODUCT_NAMES[this.product]} is not running.`);
    return this.current;
  }

  private async run(label: string, size: TrialSize): Promise<Trial> {
    const trial = await this.contender.explaining(runTrial(this.load, this.contender, size));
    const cost = (cpuSecondsPerGb: number): string => `at ${cpuSecondsPerGb.toFixed(2)} CPU-s/GB`;
    this.say(
      `${label}: produce ${trial.produceMbPerSecond.toFixed(0)} MB/s ${cost(trial.produceCpuSecondsPerGb)}, ` +
        `consume ${trial.consumeMbPerSecond.toFixed(0)} MB/s ${cost(trial.consumeCpuSecondsPerGb)}, ` +
        `p99 ${trial.latencyP99Ms.toFixed(1)} ms ${cost(trial.latencyCpuSecondsPerGb)}`,
    );
    return trial;
  }

  private record(values: Partial<Record<Measure, number>>): void {
    for (const [measure, value] of Object.entries(values) as [Measure, number][]) {
      this.samples.set(measure, [...(this.samples.get(measure) ?? []), value]);
    }
  }

  private say(text: string): void {
    console.error(
      `[${process.uptime().toFixed(0)} s] ${PRODUCT_NAMES[this.product]} × ${this.brokers}, ${text}`,
    );
  }
}
