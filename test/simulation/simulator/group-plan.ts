import { OFFSETS_TOPIC } from '@lograft/coordinator';
import type { Settings } from '../cluster.ts';
import type { Dice } from './dice.ts';
import type { TopicPlan } from './plan.ts';

export const GROUP_ID = 'billing';
/** A jump of the wall clock must not expire the offsets of a group that is empty for a moment. */
export const OFFSETS_KEPT = {
  'offsets.retention.minutes': 2 ** 31 - 1,
  'offsets.retention.check.interval.ms': 1e12,
};

export interface GroupPlan {
  readonly topics: readonly string[];
  /** The protocol of each member. Where both meet, the group changes its kind as they come and go. */
  readonly seats: readonly ('classic' | 'consumer')[];
  readonly assignor: 'range' | 'roundrobin' | 'cooperative-sticky';
  readonly isStatic: boolean;
  readonly sessionTimeoutMs: number;
  readonly maxPollIntervalMs: number;
  /** They make it as safe as the other topics, and have it compacted within a run. */
  readonly offsetsTopicSettings: Settings;
  readonly nodeSettings: Settings;
}

/** `topic` draws a topic as safe as the run's faults need. */
export function drawGroupPlan(
  dice: Dice,
  topics: readonly TopicPlan[],
  topic: (name: string, settings: Settings) => TopicPlan,
): GroupPlan {
  const protocols = dice.pick([['classic'], ['classic'], ['consumer'], ['classic', 'consumer']] as const);
  const sessionTimeoutMs = dice.pick([600, 1500]);
  const offsetsTopic = topic(OFFSETS_TOPIC, {
    'min.cleanable.dirty.ratio': 0.1,
    'internal.segment.bytes': dice.pick([4096, 1e9]),
  });
  return {
    topics: topics.map(({ name }) => name),
    seats: Array.from({ length: dice.between(2, 3) }, (_, index) => protocols[index % protocols.length]!),
    assignor: dice.pick(['range', 'roundrobin', 'cooperative-sticky', 'cooperative-sticky']),
    isStatic: dice.oneIn(4),
    sessionTimeoutMs,
    maxPollIntervalMs: dice.pick([1000, 2500]),
    offsetsTopicSettings: offsetsTopic.settings,
    nodeSettings: {
      'group.initial.rebalance.delay.ms': dice.pick([0, 0, 200]),
      'group.min.session.timeout.ms': 100,
      'group.consumer.session.timeout.ms': sessionTimeoutMs,
      'group.consumer.heartbeat.interval.ms': sessionTimeoutMs / 4,
      'group.consumer.assignment.interval.ms': dice.pick([0, 200]),
      'group.drop.disconnected.members': dice.oneIn(4),
      'offsets.topic.num.partitions': 1,
      'offsets.topic.replication.factor': offsetsTopic.replicationFactor,
      'offsets.commit.timeout.ms': dice.pick([500, 5000]),
      ...OFFSETS_KEPT,
    },
  };
}
