// What a seed in which partitions are reassigned decides on top of the rest of its plan.
import type { Dice } from './dice.ts';
import type { Plan, TopicPlan } from './plan.ts';

/** From far below the rate at which a partition is written to far above it. */
const BYTES_PER_SECOND = [300, 3000, 30_000];

export const THROTTLE_RATES = ['leader.replication.throttled.rate', 'follower.replication.throttled.rate'];

export interface MovePlan {
  /** The longest pause between two requests. Under a short one, most moves are overtaken by the next. */
  readonly pauseMs: number;
  readonly isThrottled: boolean;
}

export function withMoves(plan: Plan, dice: Dice): Plan {
  const isThrottled = dice.oneIn(2);
  const rates = THROTTLE_RATES.map((name) => [name, dice.pick(BYTES_PER_SECOND)] as const);
  const throttled = (topic: TopicPlan): TopicPlan => {
    const list = `${dice.pick(['leader', 'follower'])}.replication.throttled.replicas`;
    return { ...topic, settings: { ...topic.settings, ...(isThrottled && { [list]: '*' }) } };
  };
  const { shape, topics, cleanedTopic } = plan;
  return {
    ...plan,
    moves: { pauseMs: dice.pick([300, 1000, 2500]), isThrottled },
    shape: {
      ...shape,
      // With three brokers, little but the number of replicas can change.
      brokers: Math.max(shape.brokers, dice.pick([3, 4, 4, 5])),
      settings: { ...shape.settings, ...(isThrottled && Object.fromEntries(rates)) },
    },
    topics: topics.map(throttled),
    cleanedTopic: cleanedTopic && throttled(cleanedTopic),
  };
}
