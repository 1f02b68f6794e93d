import type { TopicPartition } from '@lograft/client';
import { groupBy, ignoreClientError } from '@lograft/client/parts';
import { DescribeBacklogs } from '@lograft/protocol';
import { chunksOf, ifKnown } from '../call.ts';
import type { Client } from '../client.ts';
import type { Lag } from '../contract.ts';

const POSITIONS_PER_REQUEST = 2000;
/** For all that one leader is asked. */
const PATIENCE_MS = 3000;

export interface Position extends TopicPartition {
  readonly committedOffset: number | undefined;
}

export interface Measured extends Lag {
  readonly endOffset: number | undefined;
}

export const UNMEASURED: Measured = { endOffset: undefined, lagRecords: undefined, lagSeconds: undefined };

/** Leaves out the positions whose leaders give no prompt answer. */
export async function measureLags(
  client: Client,
  positions: readonly Position[],
): Promise<Map<Position, Measured>> {
  const { cluster } = client;
  const topics = new Set(positions.map(({ topic }) => topic));
  await Promise.all(Array.from(topics, (topic) => cluster.topic(topic).catch(ignoreClientError)));
  const byLeader = groupBy(
    positions,
    ({ topic, partition }) => cluster.lastKnown(topic)?.partitions[partition]?.leader,
  );

  const measured = new Map<Position, Measured>();
  const askLeader = ([leader, led]: [number | undefined, Position[]]): Promise<void> =>
    client.askLeader(
      leader,
      async (broker) => {
        for (const asked of chunksOf(led, POSITIONS_PER_REQUEST)) {
          // An offset past the end asks for the end alone.
          const wanted = asked.map((each) => ({
            ...each,
            offset: each.committedOffset ?? Number.MAX_SAFE_INTEGER,
          }));
          const { backlogs } = await broker.request(DescribeBacklogs, { positions: wanted });
          for (const [at, position] of asked.entries()) measured.set(position, lagOf(position, backlogs[at]));
        }
      },
      PATIENCE_MS,
    );
  await Promise.all(Array.from(byLeader, askLeader));
  return measured;
}

function lagOf(
  { committedOffset }: Position,
  backlog: { highWatermark: number; ageMs: number } | undefined,
): Measured {
  const endOffset = ifKnown(backlog?.highWatermark);
  if (endOffset === undefined || committedOffset === undefined) return { ...UNMEASURED, endOffset };
  const ageMs = ifKnown(backlog?.ageMs);
  return {
    endOffset,
    lagRecords: Math.max(0, endOffset - committedOffset),
    lagSeconds: ageMs && ageMs / 1000,
  };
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
