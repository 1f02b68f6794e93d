// Small transactions: warm both products, then let them take turns.
import { join } from 'node:path';
import type { Product } from '../test/support/index.ts';
import { Contender, PRODUCT_NAMES } from './contender.ts';
import type { Load, Topic } from './load.ts';
import type { TransactionsPlan } from './plan.ts';
import { inTurn, say } from './turns.ts';
import { type Summary, summariseEach } from './statistics.ts';
import { type WarmUp, warmUp } from './warm-up.ts';

/** One producer shows how long a transaction takes, and a crowd how many the machine can do. */
export const TRANSACTIONS = { recordBytes: 100, crowd: 64, seconds: 2 } as const;
const WARM_UP_ROUND_SECONDS = 5;

export type TransactionsMeasure = `${'alone' | 'crowd'}${'PerSecond' | 'P99Ms' | 'CpuMs'}`;
type Trial = Record<TransactionsMeasure, number>;

export interface TransactionsOutcome {
  readonly product: Product;
  readonly warmUp: WarmUp;
  readonly measures: Record<TransactionsMeasure, Summary>;
}

export interface TransactionsComparison {
  readonly brokers: number;
  readonly outcomes: readonly TransactionsOutcome[];
}

export async function measureTransactions(
  load: Load,
  plan: TransactionsPlan,
): Promise<TransactionsComparison[]> {
  const comparisons: TransactionsComparison[] = [];
  for (const brokers of plan.brokerCounts)
    comparisons.push({ brokers, outcomes: await compare(load, plan, brokers) });
  return comparisons;
}

async function compare(load: Load, plan: TransactionsPlan, brokers: number): Promise<TransactionsOutcome[]> {
  const contenders: Contender[] = [];
  try {
    const entrants: { committers: Committers; warmUp: WarmUp; trials: Trial[] }[] = [];
    for (const product of plan.products) {
      const contender = await Contender.prepare(load, product, brokers, {
        profilePrefix: plan.profileDirectory && join(plan.profileDirectory, `transactions-${brokers}`),
      });
      contenders.push(contender);
      const committers = await Committers.start(load, contender);
      const round = async (): Promise<{ cpuMs: number }> => {
        const { cpuMs } = await committers.run(TRANSACTIONS.crowd, WARM_UP_ROUND_SECONDS);
        return { cpuMs };
      };
      const limitSeconds = plan.isQuick ? 0 : warmUpLimitSeconds(product, brokers);
      entrants.push({ committers, warmUp: await warmUp(round, limitSeconds), trials: [] });
    }
    for (let index = 0; index < plan.trials; index++) {
      for (const { committers, trials } of inTurn(entrants, index)) trials.push(await committers.trial());
    }
    return entrants.map((entrant) => ({
      product: entrant.committers.product,
      warmUp: entrant.warmUp,
      measures: summariseEach(entrant.trials),
    }));
  } finally {
    await Promise.all(contenders.map((contender) => contender.destroy()));
  }
}

/** Most of the run's eight minutes go to Kafka, which gains most from them. */
function warmUpLimitSeconds(product: Product, brokers: number): number {
  if (product === 'lograft') return 15;
  return brokers === 1 ? 70 : 170;
}

/** The load on one product's cluster. */
class Committers {
  private constructor(
    private readonly load: Load,
    private readonly contender: Contender,
    private readonly topic: Topic,
  ) {}

  static async start(load: Load, contender: Contender): Promise<Committers> {
    await contender.explaining(contender.start());
    const topic = { ...contender.newTopic(), recordBytes: TRANSACTIONS.recordBytes };
    await contender.explaining(load.create(topic));
    return new Committers(load, contender, topic);
  }

  get product(): Product {
    return this.contender.product;
  }

  async trial(): Promise<Trial> {
    const alone = await this.run(1, TRANSACTIONS.seconds);
    const crowd = await this.run(TRANSACTIONS.crowd, TRANSACTIONS.seconds);
    await this.load.check(this.topic);
    return {
      alonePerSecond: alone.perSecond,
      aloneP99Ms: alone.p99Ms,
      aloneCpuMs: alone.cpuMs,
      crowdPerSecond: crowd.perSecond,
      crowdP99Ms: crowd.p99Ms,
      crowdCpuMs: crowd.cpuMs,
    };
  }

  /** The brokers are charged until they fall quiet, so the markers that follow the last commits count. */
  async run(producers: number, seconds: number): Promise<Record<'perSecond' | 'p99Ms' | 'cpuMs', number>> {
    const { load, contender, topic } = this;
    const before = await contender.usage();
    const commits = await contender.explaining(load.commit(topic, producers, seconds));
    const after = await contender.quiet();
    await contender.explaining(load.verifyCommits(topic, commits.records));

    const perSecond = commits.transactions / commits.seconds;
    const cpuMs = (1000 * (after.cpuSeconds - before.cpuSeconds)) / (commits.transactions + producers);
    say(
      `${PRODUCT_NAMES[contender.product]} × ${topic.replicas}, ${producers} at once: ` +
        `${perSecond.toFixed(0)} transactions a second at ${cpuMs.toFixed(2)} CPU-ms each`,
    );
    return { perSecond, p99Ms: commits.p99Ms, cpuMs };
  }
}
