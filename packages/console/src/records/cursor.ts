// Where a read stands. The page carries it from call to call, so a read that is abandoned costs the node nothing.
import { chunksOf } from '@lograft/client/parts';
import * as z from 'zod/mini';
import type { RecordQuery, ShownRecord } from '../contract.ts';
import { badInput } from '../failure.ts';

export type Origin = Exclude<RecordQuery['from'], { cursor: string }>;

export const UNKNOWN = -1;

/** What is left to read of one partition. */
export interface Lane {
  readonly partition: number;
  /** Both are `UNKNOWN` until the partition's leader has been reached. Reading backwards moves the end. */
  start: number;
  end: number;
  /** Of the next record, or else of the last that was passed. */
  timestamp: number;
  /** How many offsets before the end the next fetch begins, when reading backwards. */
  stride: number;
  /** Found and not yet given out, in the order of reading. No cursor holds them. */
  found: ShownRecord[];
}

export interface Cursor {
  readonly topicId: string;
  readonly origin: Origin;
  /** In offsets, of what has been read and what is left. */
  total: number;
  lanes: Lane[];
}

const LANE_FIELDS = 5;

const encoded = z.tuple([
  z.string(),
  z.union([
    z.enum(['oldest', 'newest', 'tail']),
    z.strictObject({ offset: z.int() }),
    z.strictObject({ timestamp: z.int() }),
  ]),
  z.int(),
  z.custom<number[]>(
    (all) => Array.isArray(all) && all.length % LANE_FIELDS === 0 && all.every(Number.isSafeInteger),
  ),
]);

export function newLane(partition: number, start = UNKNOWN): Lane {
  return { partition, start, end: start, timestamp: UNKNOWN, stride: 0, found: [] };
}

export function encodeCursor({ topicId, origin, total, lanes }: Cursor): string {
  const numbers: number[] = [];
  for (const lane of lanes) numbers.push(lane.partition, lane.start, lane.end, lane.timestamp, lane.stride);
  return JSON.stringify([topicId, origin, total, numbers]);
}

/** A forged one can only ask for other offsets of the topic, which the brokers authorize like any. */
export function decodeCursor(text: string): Cursor {
  try {
    const [topicId, origin, total, numbers] = z.parse(encoded, JSON.parse(text));
    const lanes = chunksOf(numbers, LANE_FIELDS).map((fields): Lane => {
      const [partition, start, end, timestamp, stride] = fields as [number, number, number, number, number];
      return { partition, start, end, timestamp, stride, found: [] };
    });
    if (new Set(lanes.map(({ partition }) => partition)).size === lanes.length)
      return { topicId, origin, total, lanes };
  } catch {
    // Whatever is wrong with it, the remedy is the same.
  }
  throw badInput('The cursor is not one that this console gave. Start the read again.');
}
