import {
  bool,
  defineApi,
  defineService,
  FIRST_PRIVATE_KEY,
  int32,
  int64,
  type RequestOf,
  type ResponseOf,
  type Service,
  struct,
  structs,
  uuid,
} from '@lograft/protocol';
import type { Partition } from '@lograft/partition';
import type { BrokerContext } from '../context.ts';
import { findFirstUnread } from './first-unread.ts';

/** After this long the rest get their high watermarks alone, which need no read. */
const SEARCH_BUDGET_MS = 1500;
const SLICE_MS = 2;

/** From a group's coordinator to the leaders of the partitions that it reads. It is answered item for item. */
export const MeasureBacklogs = defineApi({
  name: 'MeasureBacklogs',
  key: FIRST_PRIVATE_KEY + 85,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    positions: structs({
      topicId: uuid,
      index: int32,
      committedOffset: int64,
      /** The first unread record as an earlier answer settled it, or -1. It is not looked for while the log has it. */
      knownOffset: int64,
      knownTimestamp: int64,
    }),
  },
  response: {
    backlogs: structs({
      /** -1 unless this broker leads the partition. */
      highWatermark: int64,
      /** Null if it could not be found out. */
      firstUnread: struct({
        /** -1 if there is none. */
        offset: int64,
        timestamp: int64,
        /** False if there is none, or its transaction is open. */
        isSettled: bool,
      }).nullable(),
    }),
  },
});

export type Position = RequestOf<typeof MeasureBacklogs>['positions'][number];
export type Backlog = ResponseOf<typeof MeasureBacklogs>['backlogs'][number];
type Context = Pick<BrokerContext, 'host' | 'partitions'>;

export function backlogService(context: Context): Service {
  return defineService(MeasureBacklogs, async ({ positions }) => ({
    backlogs: await measureBacklogs(context, positions),
  }));
}

/** One read at a time, in short slices, so that clients hardly notice. */
export async function measureBacklogs(
  { host, partitions }: Context,
  positions: readonly Position[],
): Promise<Backlog[]> {
  const { clock, work } = host;
  const startMs = clock.monotonicMs();
  let sliceStartMs = startMs;
  const search = async (partition: Partition, offset: number): Promise<Backlog['firstUnread']> => {
    if (clock.monotonicMs() - startMs > SEARCH_BUDGET_MS) return null;
    const stableOffset = partition.lastStableOffset.offset;
    const found = await findFirstUnread(work, partition, offset);
    return found.ok ? { ...found, isSettled: found.offset >= 0 && found.offset < stableOffset } : null;
  };

  const backlogs: Backlog[] = [];
  for (const position of positions) {
    const partition = partitions.led(position.topicId, position.index);
    if (partition === undefined || partition instanceof Promise) {
      backlogs.push({ highWatermark: -1, firstUnread: null });
    } else {
      const firstUnread =
        withoutReading(partition, position) ?? (await search(partition, position.committedOffset));
      backlogs.push({ highWatermark: partition.highWatermark.offset, firstUnread });
    }
    if (clock.monotonicMs() - sliceStartMs < SLICE_MS) continue;
    await new Promise<void>((resolve) => clock.endOfTurn(resolve));
    sliceStartMs = clock.monotonicMs();
  }
  return backlogs;
}

function withoutReading(
  { startOffset, highWatermark }: Partition,
  { committedOffset, knownOffset, knownTimestamp }: Position,
): Backlog['firstUnread'] {
  if (committedOffset >= highWatermark.offset) return { offset: -1, timestamp: -1, isSettled: false };
  return knownOffset >= startOffset
    ? { offset: knownOffset, timestamp: knownTimestamp, isSettled: true }
    : null;
}
