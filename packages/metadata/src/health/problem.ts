import type { Place } from './snapshot.ts';

const MAX_NAMED_PARTITIONS = 20;

/** Whether clients are affected already, as against the cluster having less to spare. */
const IS_CRITICAL = {
  NO_CONTROLLER: true,
  QUORUM_LOST: true,
  NO_BROKER: true,
  DISK_FULL: true,
  PARTITIONS_OFFLINE: true,
  PARTITIONS_UNDER_MIN_ISR: true,
  LEDGERS_UNREADABLE: true,
  LEDGERS_UNWRITABLE: true,
  NODE_DOWN: false,
  NODE_UNREADY: false,
  VOTER_BEHIND: false,
  PARTITIONS_UNDER_REPLICATED: false,
  LEDGERS_UNDER_REPLICATED: false,
};

type ProblemCode = keyof typeof IS_CRITICAL;

export interface Problem {
  readonly code: ProblemCode;
  readonly isCritical: boolean;
  /** In plain words. It names no topic, so it may be shown to anyone. */
  readonly message: string;
  readonly nodeIds: readonly number[];
  /** The first few of those that it concerns. */
  readonly partitions: readonly Place[];
}

export function ofNodes(code: ProblemCode, nodeIds: readonly number[], message: string): Problem {
  return { code, isCritical: IS_CRITICAL[code], message, nodeIds, partitions: [] };
}

/** One problem for all of `places`, or none if there are none. `say` is given words such as `3 partitions`. */
export function ofPartitions(
  code: ProblemCode,
  places: readonly Place[],
  say: (partitions: string) => string,
): Problem[] {
  if (places.length === 0) return [];
  const message = say(`${places.length} partition${places.length === 1 ? '' : 's'}`);
  const partitions = places
    .slice(0, MAX_NAMED_PARTITIONS)
    .map(({ topic, partition }) => ({ topic, partition }));
  return [{ ...ofNodes(code, [], message), partitions }];
}

export const NO_CONTROLLER = ofNodes(
  'NO_CONTROLLER',
  [],
  'No controller can be reached: most of the voters are down, or cut off from the node that was asked.',
);
