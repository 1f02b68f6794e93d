// What the cluster says about its brokers and partitions. Only Kafka's APIs are asked.
import type {
  Admin,
  ClientErrorCode,
  ConfigEntry,
  PartitionReassignment,
  TopicDescription,
  TopicPartition,
} from '@lograft/client/node';
import { ledgerStorageOf } from '../topics/ledger-storage.ts';
import { hasCode } from '../with-admin.ts';
import { type Broker, type Layout, nameOf, type Partition, without } from './plan/layout.ts';

const MAX_CONCURRENT_CALLS = 32;

export interface RunningMove extends TopicPartition {
  readonly from: readonly number[];
  readonly to: readonly number[];
}

/** The bytes of one broker's replicas, by the names of their partitions. */
export type Sizes = ReadonlyMap<string, number>;

/** For the `catch` of a call to which these codes are an answer. */
export function excusing(...codes: ClientErrorCode[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.some((code) => hasCode(error, code))) throw error;
  };
}

/** One call for each item, but never so many at once that the last would time out behind the others. */
export async function forEach<Item>(
  items: Iterable<Item>,
  call: (item: Item) => Promise<unknown>,
): Promise<void> {
  const queue = [...items].values();
  const work = async (): Promise<void> => {
    for (const item of queue) await call(item);
  };
  await Promise.all(Array.from({ length: MAX_CONCURRENT_CALLS }, work));
}

export async function liveBrokerIds(admin: Admin): Promise<number[]> {
  return (await admin.describeCluster()).brokers.map(({ id }) => id);
}

/** By the names of their partitions. */
export async function runningMoves(admin: Admin): Promise<Map<string, RunningMove>> {
  const moveOf = ({
    replicas,
    addingReplicas,
    removingReplicas,
    ...place
  }: PartitionReassignment): RunningMove => ({
    ...place,
    from: without(replicas, addingReplicas),
    to: without(replicas, removingReplicas),
  });
  return new Map((await admin.listPartitionReassignments()).map((each) => [nameOf(each), moveOf(each)]));
}

/** A topic that has been deleted has none. */
export async function settingsOf(admin: Admin, topic: string): Promise<ConfigEntry[]> {
  return (await admin.describeConfigs({ topic }).catch(excusing('UNKNOWN_TOPIC_OR_PARTITION'))) ?? [];
}

/** A broker that is down has no replica to show, and no known free space. */
async function disksOf(
  admin: Admin,
  brokerId: number,
): Promise<{ sizes: Sizes; freeBytes: number | undefined }> {
  const directories = (await admin.describeLogDirs(brokerId).catch(excusing('BROKER_NOT_AVAILABLE'))) ?? [];
  const free = directories.flatMap(({ usableBytes }) => usableBytes ?? []);
  return {
    sizes: new Map(
      directories.flatMap(({ replicas }) => replicas.map((each) => [nameOf(each), each.sizeBytes])),
    ),
    freeBytes: free.length === 0 ? undefined : free.reduce((sum, bytes) => sum + bytes),
  };
}

export async function sizesOn(admin: Admin, brokerIds: Iterable<number>): Promise<Map<number, Sizes>> {
  const sizes = new Map<number, Sizes>();
  await forEach(new Set(brokerIds), async (id) => void sizes.set(id, (await disksOf(admin, id)).sizes));
  return sizes;
}

/** That of its largest replica, since the others may be behind. */
export function sizeOf(
  place: TopicPartition,
  brokerIds: readonly number[],
  sizes: ReadonlyMap<number, Sizes>,
): number {
  return Math.max(0, ...brokerIds.map((id) => sizes.get(id)?.get(nameOf(place)) ?? 0));
}

/** `min.insync.replicas` is read only for the topics in `resized`, whose replication factor is to change. */
export async function survey(admin: Admin, resized: ReadonlySet<string> = new Set()): Promise<Layout> {
  // A move that ends between the two calls is then seen twice, as against not at all.
  const running = await runningMoves(admin);
  const topics = await admin.describeTopics();

  const sizes = new Map<number, Sizes>();
  const brokers = await Promise.all(
    (await registeredBrokers(admin, topics)).map(async (broker): Promise<Broker> => {
      if (!broker.isLive) return { ...broker, roomBytes: undefined };
      const { sizes: own, freeBytes } = await disksOf(admin, broker.id);
      sizes.set(broker.id, own);
      if (freeBytes === undefined) return { ...broker, roomBytes: undefined };
      const settings = await admin.describeConfigs({ broker: broker.id });
      const reserve = settings.find(({ name }) => name === 'log.disk.reserve.bytes');
      return { ...broker, roomBytes: freeBytes - Number(reserve?.value ?? 0) };
    }),
  );

  // Settings cost a call for each topic, and a ledger partition has one replica and no log on it.
  const mayBeLedger = ({ name: topic, partitions }: TopicDescription): boolean =>
    partitions.every(
      ({ partition, replicas }) =>
        replicas.length === 1 && sizeOf({ topic, partition }, replicas, sizes) === 0,
    );
  const kinds = new Map<string, Kind>();
  await forEach(
    topics.filter((topic) => resized.has(topic.name) || mayBeLedger(topic)),
    async ({ name }) => void kinds.set(name, kindOf(await settingsOf(admin, name))),
  );

  const partitions = topics.flatMap(({ name: topic, partitions: own }) =>
    own.map(({ partition, replicas, leader, isr }): Partition => {
      const place = { topic, partition };
      const move = running.get(nameOf(place));
      return {
        ...place,
        ...(kinds.get(topic) ?? kindOf([])),
        replicas: move?.to ?? replicas,
        movingFrom: move?.from,
        leader,
        isr,
        sizeBytes: sizeOf(place, replicas, sizes),
      };
    }),
  );
  return { brokers, partitions };
}

type Kind = Pick<Partition, 'isLedger' | 'minInsyncReplicas'>;

function kindOf(settings: readonly ConfigEntry[]): Kind {
  const chosen = settings.find(
    ({ name, source }) => name === 'min.insync.replicas' && source !== 'DEFAULT_CONFIG',
  );
  return {
    isLedger: ledgerStorageOf(settings) !== undefined,
    minInsyncReplicas: chosen && Number(chosen.value),
  };
}

async function registeredBrokers(
  admin: Admin,
  topics: readonly TopicDescription[],
): Promise<Omit<Broker, 'roomBytes'>[]> {
  const whole = await admin
    .describeCluster({ includeFencedBrokers: true })
    .catch(excusing('UNSUPPORTED_VERSION'));
  const { brokers } = whole ?? (await admin.describeCluster());
  const listed = brokers.map(({ id, rack, isFenced }) => ({ id, rack, isLive: !isFenced }));
  if (whole !== undefined) return listed;
  // Before 4.0, Kafka lists only the live ones.
  const named = new Set(topics.flatMap(({ partitions }) => partitions.flatMap(({ replicas }) => replicas)));
  for (const { id } of listed) named.delete(id);
  return [...listed, ...Array.from(named, (id) => ({ id, rack: undefined, isLive: false }))];
}
