// Which moves to start next. Few run at once, so that each ends soon: until then its partition takes room on the old
// brokers and the new, a cancel wastes what it has copied, and a throttle must outrun the writes to all that are moving.
import { type Move, without } from './plan/layout.ts';

const MAX_RUNNING_MOVES = 500;
/** A broker that has this much on its way gets no further partition. */
const MAX_INCOMING_BYTES = 1e9;

/** Of `waiting`, in its order. A move to a broker that is down goes on waiting. */
export function nextMoves(
  waiting: Iterable<Move>,
  running: readonly Move[],
  liveIds: readonly number[],
): Move[] {
  const incomingBytes = new Map(liveIds.map((id) => [id, 0]));
  const hasRoom = (id: number): boolean => (incomingBytes.get(id) ?? Infinity) < MAX_INCOMING_BYTES;
  const count = ({ from, to, sizeBytes }: Move): void => {
    for (const id of without(to, from))
      incomingBytes.set(id, (incomingBytes.get(id) ?? Infinity) + sizeBytes);
  };
  running.forEach(count);
  const next: Move[] = [];
  for (const move of waiting) {
    if (running.length + next.length >= MAX_RUNNING_MOVES) break;
    if (!without(move.to, move.from).every(hasRoom)) continue;
    count(move);
    next.push(move);
  }
  return next;
}
