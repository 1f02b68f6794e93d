// Kafka's limits on the traffic of replicas that are catching up. Topics name the replicas, and brokers set the rates.
import { honoured, type Setting, withoutEffect } from './setting.ts';
import { listOf, long, MAX_LONG, shaped } from './value-types.ts';

interface ThrottleSettings {
  readonly rate: Setting<number, string>;
  readonly replicas: Setting<string[], string>;
}

const replicaList = listOf(
  shaped('partition:broker, or *', (text) =>
    /^(?:\*|\d+:\d+)$/.test(text) ? text.replaceAll(/\b0+(?=\d)/g, '') : undefined,
  ),
);

export const leaderThrottle: ThrottleSettings = {
  rate: honoured(
    'leader.replication.throttled.rate',
    long(0),
    MAX_LONG,
    'The bytes per second that a broker sends, in all, for leader.replication.throttled.replicas.',
  ),
  replicas: honoured(
    'leader.replication.throttled.replicas',
    replicaList,
    '',
    'The replicas that, when they lead, send to followers outside the ISR at a limited rate.',
  ),
};

export const followerThrottle: ThrottleSettings = {
  rate: honoured(
    'follower.replication.throttled.rate',
    long(0),
    MAX_LONG,
    'The bytes per second that a broker fetches, in all, for follower.replication.throttled.replicas.',
  ),
  replicas: honoured(
    'follower.replication.throttled.replicas',
    replicaList,
    '',
    'The replicas that, while they are outside the ISR, fetch at a limited rate.',
  ),
};

/** All that Kafka's reassign-partitions tool sets on a broker. */
export const throttleRates: readonly Setting[] = [
  leaderThrottle.rate,
  followerThrottle.rate,
  withoutEffect(
    'replica.alter.log.dirs.io.max.bytes.per.second',
    long(0),
    MAX_LONG,
    'A broker has one log directory, so no replica moves between two.',
  ),
];
