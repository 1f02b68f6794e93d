import type { TopicPartition } from '@lograft/client';
import { Answers, type Broker, chunksOf, groupBy, ignoreClientError } from '@lograft/client/parts';
import { DescribeBacklogs } from '@lograft/protocol';
import { ifKnown } from '../call.ts';
import type { Client } from '../client.ts';
import type { Lag } from '../contract.ts';

const POSITIONS_PER_REQUEST = 2000;
/** For all the ends that one leader is asked for, and again for the ages. */
const PATIENCE_MS = 3000;
/** As an offset, it asks for the end alone. */
const PAST_THE_END = Number.MAX_SAFE_INTEGER;

export interface Position extends TopicPartition {
  readonly committedOffset: number | undefined;
}

export interface Measured extends Lag {
  readonly endOffset: number | undefined;
}

export const UNMEASURED: Measured = { endOffset: undefined, lagRecords: undefined, lagSeconds: undefined };

/** Leaves out the positions whose leaders give no prompt answer. If very many lag, only the first get an age. */
export async function measureLags(
  client: Client,
  positions: readonly Position[],
): Promise<Map<Position, Measured>> {
  const leaders = await leadersOf(client, positions);
  const byLeader = groupBy(positions, (position) => leaders.for(position));

  const measured = new Map<Position, Measured>();
  const measure = async (broker: Broker, asked: readonly Position[], withAges: boolean): Promise<void> => {
    const wanted = asked.map(({ topic, partition, committedOffset = PAST_THE_END }) => ({
      topic,
      partition,
      offset: withAges ? committedOffset : PAST_THE_END,
    }));
    const { backlogs } = await broker.request(DescribeBacklogs, { positions: wanted });
    for (const [at, position] of asked.entries())
      measured.set(position, lagOf(position, backlogs[at], withAges));
  };
  // An age costs a read of the log and an end costs none, so every end comes before any age.
  const askLeader = async ([leader, led]: [number | undefined, Position[]]): Promise<void> => {
    const askEnds = async (broker: Broker): Promise<void> => {
      for (const some of chunksOf(led, POSITIONS_PER_REQUEST)) await measure(broker, some, false);
    };
    await client.askLeader(leader, askEnds, PATIENCE_MS);
    const lagging = led.filter((each) => measured.get(each)?.lagRecords).slice(0, POSITIONS_PER_REQUEST);
    if (lagging.length > 0)
      await client.askLeader(leader, (broker) => measure(broker, lagging, true), PATIENCE_MS);
  };
  await Promise.all(Array.from(byLeader, askLeader));
  return measured;
}

/** In one request, since a group may read thousands of topics. */
async function leadersOf(
  { cluster }: Client,
  positions: readonly Position[],
): Promise<Answers<number | undefined>> {
  const names = [...new Set(positions.map(({ topic }) => topic))];
  const metadata = await cluster.metadata(names).catch(ignoreClientError);
  const leaders = new Answers<number | undefined>();
  for (const { name, partitions } of metadata?.topics ?? [])
    for (const { partitionIndex, leaderId } of partitions)
      leaders.add(name ?? '', partitionIndex, ifKnown(leaderId));
  return leaders;
}

function lagOf(
  { committedOffset }: Position,
  backlog: { highWatermark: number; ageMs: number } | undefined,
  hasAge: boolean,
): Measured {
  const endOffset = ifKnown(backlog?.highWatermark);
  if (endOffset === undefined || committedOffset === undefined) return { ...UNMEASURED, endOffset };
  const lagRecords = Math.max(0, endOffset - committedOffset);
  const ageMs = hasAge || lagRecords === 0 ? ifKnown(backlog?.ageMs) : undefined;
  return { endOffset, lagRecords, lagSeconds: ageMs && ageMs / 1000 };
}

/** Over the partitions that have an offset. A part that is unknown makes the whole so, rather than too small. */
export function totalLag(positions: readonly Position[], measured: ReadonlyMap<Position, Measured>): Lag {
  const lags = positions.flatMap((each) =>
    each.committedOffset === undefined ? [] : (measured.get(each) ?? UNMEASURED),
  );
  const fold = (key: keyof Lag, join: (a: number, b: number) => number): number | undefined =>
    lags.length === 0 || lags.some((lag) => lag[key] === undefined)
      ? undefined
      : lags.reduce((total, lag) => join(total, lag[key] ?? 0), 0);
  return { lagRecords: fold('lagRecords', (a, b) => a + b), lagSeconds: fold('lagSeconds', Math.max) };
}
