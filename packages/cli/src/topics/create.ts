import { placeReplicas } from '@lograft/broker/placement';
import { type Admin, ClientError, type NewTopic } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { required } from '../flags.ts';
import { report } from '../report.ts';
import { hasCode } from '../with-admin.ts';
import type { TopicsFlags } from './flags.ts';
import { type LedgerStorage, ledgerStorageLines, ledgerStorageOf } from './ledger-storage.ts';

/** Kafka's tool prints this, and scripts compare its output. */
const COLLISION_WARNING =
  "WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. " +
  'To avoid issues it is best to use either, but not both.';

/** An assignment is built in memory before any broker can refuse it. */
const MAX_PLACED_PARTITIONS = 100_000;

export async function createTopic(admin: Admin, flags: TopicsFlags): Promise<void> {
  const name = required('topic', flags.topic);
  const configs = Object.fromEntries((flags.config ?? []).map(([key, value]) => [key, value.trim()]));
  const created = await admin
    .createTopic({ name, configs, ...(await shapeOf(admin, flags)) })
    .catch((error: unknown) => {
      if (hasCode(error, 'TOPIC_ALREADY_EXISTS') && flags['if-not-exists']) return null;
      throw error;
    });
  const ledgerStorage = created === null ? undefined : await storageOf(admin, name);
  await report(flags, { created: ledgerStorage ? { ...created, ledgerStorage } : created }, () => [
    ...(/[._]/.test(name) ? [COLLISION_WARNING] : []),
    ...(created === null ? [] : [`Created topic ${name}.`]),
    ...ledgerStorageLines(name, ledgerStorage),
  ]);
}

/** The topic has been created, so the command succeeds even if its settings cannot be read. */
function storageOf(admin: Admin, topic: string): Promise<LedgerStorage | undefined> {
  return admin.describeConfigs({ topic }).then(ledgerStorageOf, (error: unknown) => {
    if (!(error instanceof ClientError)) throw error;
    return undefined;
  });
}

async function shapeOf(admin: Admin, flags: TopicsFlags): Promise<Omit<NewTopic, 'name'>> {
  const { partitions, 'replication-factor': replicationFactor } = flags;
  if (flags['start-index'] === undefined && flags['replica-shift'] === undefined) {
    return { partitions, replicationFactor, assignment: flags['replica-assignment'] };
  }
  if (partitions === undefined || replicationFactor === undefined) {
    throw new OperatorError('--start-index and --replica-shift need --partitions and --replication-factor.');
  }
  if (partitions > MAX_PLACED_PARTITIONS) {
    throw new OperatorError(
      `--start-index and --replica-shift place at most ${MAX_PLACED_PARTITIONS} partitions.`,
    );
  }
  // A fenced broker counts, as it does when a broker places the replicas.
  const { brokers } = await admin.describeCluster({ includeFencedBrokers: true });
  const placed = placeReplicas(
    brokers.map(({ id, rack }) => ({ id, rack: rack ?? null })),
    {
      partitions,
      replicationFactor,
      startIndex: flags['start-index'] ?? 0,
      nextReplicaShift: flags['replica-shift'] ?? 0,
    },
  );
  if (!placed.ok) throw new OperatorError(placed.message);
  return { assignment: placed.assignment };
}
