import { TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import type { Settings } from '../cluster.ts';
import type { TransactionProtocol } from '../raw-transactions.ts';
import type { Dice } from './dice.ts';
import { OFFSETS_KEPT } from './group-plan.ts';
import type { TopicPlan } from './plan.ts';

export interface TransactionPlan {
  /** The protocol of our own client's producers. */
  readonly protocol: TransactionProtocol;
  /** That of each producer that makes raw requests. */
  readonly rawProtocols: readonly TransactionProtocol[];
  /** Each record of the input topic is turned into one of the output topic, with its offset in the transaction. */
  readonly pipeline: { readonly input: string; readonly output: TopicPlan } | undefined;
  readonly transactionTimeoutMs: number;
  /** They make the internal topics as safe as the others, and have them compacted within a run. */
  readonly internalSettings: Settings;
  readonly nodeSettings: Settings;
}

/** `topic` draws a topic as safe as the run's faults need. */
export function drawTransactionPlan(
  dice: Dice,
  input: string,
  topic: (name: string, settings?: Settings) => TopicPlan,
): TransactionPlan {
  const { replicationFactor, settings } = topic(TRANSACTIONS_TOPIC, {
    'min.cleanable.dirty.ratio': 0.1,
    'internal.segment.bytes': dice.pick([4096, 1e9]),
  });
  const hasPipeline = dice.oneIn(3);
  return {
    protocol: dice.pick(['older', 'newer', 'newer']),
    rawProtocols: hasPipeline
      ? [dice.pick(['older', 'newer'])]
      : ['older', dice.pick(['older', 'newer', 'newer'])],
    pipeline: hasPipeline ? { input, output: topic('results') } : undefined,
    transactionTimeoutMs: dice.pick([700, 2000]),
    internalSettings: settings,
    nodeSettings: {
      'transaction.state.log.num.partitions': 1,
      'transaction.state.log.replication.factor': replicationFactor,
      'transaction.abort.timed.out.transaction.cleanup.interval.ms': 300,
      'offsets.topic.num.partitions': 1,
      'offsets.topic.replication.factor': replicationFactor,
      'group.initial.rebalance.delay.ms': 0,
      'group.min.session.timeout.ms': 100,
      ...OFFSETS_KEPT,
    },
  };
}
