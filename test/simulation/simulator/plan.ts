// What a seed decides before anything runs: the cluster's shape, its settings and its topics.
import { World } from '@lograft/faults';
import { SASL_MECHANISMS } from '@lograft/protocol';
import type { ClusterShape, Settings } from '../cluster.ts';
import { Dice } from './dice.ts';
import { drawGroupPlan, type GroupPlan } from './group-plan.ts';
import { drawTransactionPlan, type TransactionPlan } from './transaction-plan.ts';
import { type LedgerPlan, withLedgers } from './ledgers/ledger-plan.ts';
import { type MovePlan, withMoves } from './move-plan.ts';

export interface TopicPlan {
  readonly name: string;
  readonly partitions: number;
  /** Of no account to a ledger topic. */
  readonly replicationFactor: number;
  readonly isLedger?: boolean;
  readonly settings: Settings;
}

export interface Plan {
  /** Only the first promises that nothing is lost. The others promise that a loss is reported. */
  readonly stakes: 'no loss' | 'faults beyond the promises' | 'unclean elections';
  readonly shape: ClusterShape;
  /** These keep every record. */
  readonly topics: readonly TopicPlan[];
  /** Its records have keys, and retention, DeleteRecords or compaction removes them. */
  readonly cleanedTopic: TopicPlan | undefined;
  /** Created and deleted over and over, under one name. */
  readonly scratchTopic: TopicPlan | undefined;
  /** It reads `topics`, and only in runs that promise no loss. */
  readonly group: GroupPlan | undefined;
  /** Set if the cluster has bookies. The first of `topics` is then stored in ledgers, and most often all three kinds are. */
  readonly ledgers?: LedgerPlan;
  /** Only in runs that promise no loss and have no group, whose members take every offset to be a record. */
  readonly transactions: TransactionPlan | undefined;
  /** Set if partitions are reassigned. */
  readonly moves?: MovePlan;
  readonly minInsyncReplicas: number;
  /** Whether every topic has flush.messages=1. */
  readonly isFlushed: boolean;
  readonly sessionTimeoutMs: number;
  readonly faultsLastMs: number;
  /** Splitting reads costs events, so most seeds do little of it. */
  readonly splitsOneIn: number;
}

const SHAPES: readonly ClusterShape[] = [
  { brokers: 3 },
  { brokers: 3 },
  { brokers: 3 },
  { brokers: 3, controllers: 1 },
  { brokers: 3, controllers: 1 },
  { brokers: 3, controllers: 3 },
  { brokers: 3, controllers: 1, votingBrokers: 2 },
  { brokers: 4 },
  { brokers: 4, controllers: 1 },
  { brokers: 5 },
  { brokers: 5, votingBrokers: 5 },
];

export function drawPlan(seed: number): Plan {
  const { random } = new World(seed);
  const still = drawIsrPlan(seed, new Dice(random, 'plan'));
  const moveDice = new Dice(random, 'move plan');
  const plan = moveDice.oneIn(3) ? withMoves(still, moveDice) : still;
  const dice = new Dice(random, 'ledger plan');
  return dice.between(1, 5) <= 2 ? withLedgers(plan, dice) : withLogins(plan, new Dice(random, 'logins'));
}

/**
 * Now and then the controller listener needs SASL, so Raft and the voters' replication log in through every fault.
 * Not with ledgers or transactions, whose wiretaps know a connection by its first request.
 */
function withLogins(plan: Plan, dice: Dice): Plan {
  if (plan.transactions !== undefined || !dice.oneIn(4)) return plan;
  const settings = {
    ...plan.shape.settings,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT',
    'sasl.enabled.mechanisms': dice.pick(SASL_MECHANISMS),
    'connections.max.reauth.ms': dice.pick([0, 500]),
    'bootstrap.user': 'root:secret',
  };
  // A dedicated controller has no other way to know how brokers are dialled.
  const toBrokers = { 'inter.broker.listener.name': 'PLAINTEXT' };
  const byNode = { 101: toBrokers, 102: toBrokers, 103: toBrokers };
  return { ...plan, shape: { ...plan.shape, settings, nodeSettings: byNode } };
}

function drawIsrPlan(seed: number, dice: Dice): Plan {
  const shape = dice.pick(SHAPES);
  const stakes = dice.oneIn(7)
    ? dice.pick(['faults beyond the promises', 'unclean elections'] as const)
    : 'no loss';
  const isFlushed = dice.oneIn(3);
  const minInsyncReplicas = dice.pick([1, 2, 2, 2, 2, 2, 2, shape.brokers > 3 ? 3 : 2]);
  const sessionTimeoutMs = dice.pick([800, 1500, 1500, 3000]);
  const topic = (name: string, settings: Settings = {}): TopicPlan => ({
    name,
    partitions: dice.between(1, 2),
    replicationFactor: dice.oneIn(4) ? dice.between(minInsyncReplicas, shape.brokers) : 3,
    settings: {
      'min.insync.replicas': minInsyncReplicas,
      'unclean.leader.election.enable': stakes === 'unclean elections',
      ...(isFlushed && { 'flush.messages': 1 }),
      ...logSettings(dice),
      ...settings,
    },
  });
  const hasCleanedTopic = dice.oneIn(2);
  const topics = (!hasCleanedTopic && dice.oneIn(2) ? ['orders', 'payments'] : ['orders']).map((name) =>
    topic(name),
  );
  const group = stakes === 'no loss' && dice.oneIn(4) ? drawGroupPlan(dice, topics, topic) : undefined;
  const transactions =
    stakes === 'no loss' && group === undefined && dice.oneIn(4)
      ? drawTransactionPlan(dice, 'orders', topic)
      : undefined;
  if (transactions?.pipeline) topics[1] = transactions.pipeline.output;
  return {
    stakes,
    shape: {
      ...shape,
      seed,
      settings: { ...nodeSettings(dice, sessionTimeoutMs), ...(group ?? transactions)?.nodeSettings },
    },
    topics,
    group,
    transactions,
    cleanedTopic: hasCleanedTopic ? topic('prices', cleanupSettings(dice)) : undefined,
    scratchTopic: dice.oneIn(3) ? topic('scratch') : undefined,
    minInsyncReplicas,
    isFlushed,
    sessionTimeoutMs,
    faultsLastMs: dice.between(4000, 9000),
    splitsOneIn: dice.oneIn(8) ? 3 : 50,
  };
}

function logSettings(dice: Dice): Settings {
  return {
    'internal.segment.bytes': dice.pick([2048, 8192, 16_384, 1e9, 1e9]),
    'index.interval.bytes': dice.pick([100, 1000, 4096]),
    'message.timestamp.type': dice.oneIn(5) ? 'LogAppendTime' : 'CreateTime',
    ...(dice.oneIn(6) && { 'flush.ms': dice.between(100, 2000) }),
    ...(dice.oneIn(6) && { 'segment.ms': dice.between(1000, 5000) }),
  };
}

/** Also drawn again, to change the topic while it runs. */
export function cleanupSettings(dice: Dice): Settings {
  return {
    'cleanup.policy': dice.pick(['delete', 'delete', 'compact', 'compact', 'compact,delete']),
    'internal.segment.bytes': dice.pick([2048, 2048, 4096]),
    'segment.ms': dice.pick([200, 600, 5000]),
    'retention.ms': dice.pick([-1, 50, 700, 2500]),
    'retention.bytes': dice.pick([-1, -1, 0, 3000]),
    'delete.retention.ms': dice.pick([0, 0, 500]),
    'min.cleanable.dirty.ratio': dice.pick([0, 0.1, 0.5]),
    'min.compaction.lag.ms': dice.pick([0, 0, 0, 400]),
    'max.compaction.lag.ms': dice.pick([500, 1e9]),
  };
}

function nodeSettings(dice: Dice, sessionTimeoutMs: number): Settings {
  const lagTimeMs = dice.pick([400, 1000, 1000, 2000, 30_000]);
  return {
    'auto.create.topics.enable': false,
    'leader.imbalance.check.interval.seconds': dice.pick([1, 3, 300]),
    'broker.session.timeout.ms': sessionTimeoutMs,
    'broker.heartbeat.interval.ms': Math.min(500, sessionTimeoutMs / 4),
    'metadata.log.max.record.bytes.between.snapshots': dice.pick([200, 600, 2000, 20e6]),
    'replica.lag.time.max.ms': lagTimeMs,
    'replica.fetch.wait.max.ms': Math.min(500, lagTimeMs),
    'replica.fetch.max.bytes': dice.pick([1, 600, 4096, 1e6, 1e6]),
    'replica.fetch.response.max.bytes': dice.pick([1000, 1e7, 1e7]),
    'replica.socket.timeout.ms': dice.pick([1000, 3000]),
    'replica.high.watermark.checkpoint.interval.ms': dice.pick([700, 5000]),
    'log.disk.reserve.bytes': dice.pick([0, 0, 1000]),
    'log.retention.check.interval.ms': dice.pick([300, 1000]),
    'log.cleaner.backoff.ms': dice.pick([200, 700]),
    'log.max.open.files': dice.pick([8, 256]),
    'log.tail.cache.bytes': dice.pick([0, 32e6, 32e6]),
  };
}
