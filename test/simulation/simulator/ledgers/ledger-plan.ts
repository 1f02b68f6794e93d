// What a seed with ledger topics decides on top of the rest of its plan.
import { ledgerSettings, type Settings } from '../../cluster.ts';
import type { Dice } from '../dice.ts';
import type { Plan, TopicPlan } from '../plan.ts';

type Quorums = readonly [ensembleSize: number, writeQuorum: number, ackQuorum: number];

export interface LedgerPlan {
  /** Those that its topics start with or are changed to. All have the same ack quorum. */
  readonly quorums: readonly Quorums[];
  readonly ackQuorum: number;
  /** Whether every ensemble can do without one of the bookies. */
  readonly hasSpare: boolean;
}

const FAMILIES: readonly (readonly Quorums[])[] = [
  [[3, 3, 2]],
  [[3, 3, 2]],
  [[3, 3, 2]],
  [[3, 2, 2]],
  [
    [3, 3, 2],
    [3, 2, 2],
    [2, 2, 2],
  ],
  [
    [4, 3, 2],
    [4, 2, 2],
    [3, 3, 2],
  ],
  [
    [3, 3, 3],
    [4, 4, 3],
  ],
  [
    [3, 1, 1],
    [3, 2, 1],
    [1, 1, 1],
  ],
];

/** They mean nothing to a ledger topic. */
const ISR_SETTINGS = /^(?:min\.insync|unclean|flush|internal\.segment|segment|index)\./;

export function withLedgers(plan: Plan, dice: Dice): Plan {
  const quorums = dice.pick(FAMILIES);
  const spareCount = dice.pick([0, 0, 1, 1, 2]);
  const bookieCount = Math.max(...quorums.map(([ensembleSize]) => ensembleSize)) + spareCount;
  const { brokers } = plan.shape;
  const bookieBrokers = Math.min(bookieCount, dice.pick([brokers, brokers, brokers, brokers, 2, 0]));
  const isMixed = dice.oneIn(plan.transactions ? 2 : 4);
  const convert = (topic: TopicPlan): TopicPlan => {
    if (isMixed && topic !== plan.topics[0] && !dice.oneIn(3)) return topic;
    const kept = Object.entries(topic.settings).filter(([name]) => !ISR_SETTINGS.test(name));
    const policy = topic === plan.cleanedTopic && { 'cleanup.policy': 'delete' };
    const settings = { ...Object.fromEntries(kept), ...policy, ...drawLedgerSettings(dice, quorums) };
    return { ...topic, settings, isLedger: true };
  };
  return {
    ...plan,
    // A batch takes more events on its way to bookies than to followers.
    faultsLastMs: Math.round(0.8 * plan.faultsLastMs),
    ledgers: { quorums, ackQuorum: quorums[0]![2], hasSpare: spareCount > 0 },
    shape: {
      ...plan.shape,
      bookieBrokers,
      bookies: bookieCount - bookieBrokers,
      settings: { ...plan.shape.settings, ...nodeSettings(dice) },
    },
    topics: plan.topics.map(convert),
    cleanedTopic: plan.cleanedTopic && convert(plan.cleanedTopic),
    scratchTopic: plan.scratchTopic && convert(plan.scratchTopic),
  };
}

/** Also drawn again, to change a topic while it runs. */
export function drawLedgerSettings(dice: Dice, quorums: readonly Quorums[]): Settings {
  return {
    ...ledgerSettings(dice.pick(quorums)),
    'ledger.max.entries': dice.pick([12, 40, 40, 1e6, 1e6]),
    'ledger.max.bytes': dice.pick([3000, 1e9, 1e9]),
    'ledger.roll.ms': dice.pick([900, 1e9, 1e9]),
  };
}

function nodeSettings(dice: Dice): Settings {
  return {
    'ledger.request.timeout.ms': dice.pick([300, 1000, 3000]),
    'ledger.read.speculative.ms': dice.pick([5, 50]),
    'ledger.snapshot.interval.bytes': dice.pick([1024, 4096, 16e6]),
    'bookie.write.cache.bytes': dice.pick([4096, 16_384, 16e6]),
    'bookie.flush.interval.ms': dice.pick([700, 2000]),
    'bookie.entry.log.bytes': dice.pick([4096, 16_384, 256e6]),
    'bookie.upkeep.interval.ms': dice.pick([300, 1000]),
    'bookie.scrub.interval.ms': 4000,
    'bookie.audit.interval.ms': dice.pick([300, 1000]),
    'bookie.repair.grace.ms': dice.pick([200, 1500, 30_000]),
    'bookie.repair.bytes.per.second': dice.pick([50_000, 64e6]),
    'bookie.disk.reserve.bytes': dice.pick([0, 1000, 5000]),
  };
}
