// Which bookies get a ledger: healthy ones, spread over racks, and by chance in proportion to their free space.
import type { Random } from '@lograft/host';
import { countByWriteSet } from './quorums.ts';
import type { LedgerImage } from './ledger-image.ts';
import { type BookieState, type Member, memberOf, type Quorums } from './records.ts';

/** A new, empty disk counts for at most this many of the median, or it would be in every ensemble. */
const MAX_WEIGHT_RATIO = 3;
const WEIGHT_STEPS = 1000;

export interface Placing {
  readonly ledgers: LedgerImage;
  readonly random: Random;
  /** What the caller knows beyond the metadata. */
  readonly isReachable: (member: Member) => boolean;
  /** Whether a read-only bookie will do, reachable or not, because what is to be written may use its reserve. */
  readonly usesReserve?: boolean;
}

export function isWritable({ isLive, isReadOnly, isDecommissioned }: BookieState): boolean {
  return isLive && !isReadOnly && !isDecommissioned;
}

/**
 * Undefined if no ensemble could confirm every entry. Where healthy bookies are too few, others fill the ensemble
 * while each write set keeps an ack quorum, and get their entries later.
 */
export function chooseEnsemble(placing: Placing, quorums: Quorums): Member[] | undefined {
  const { ensembleSize, ackQuorum } = quorums;
  const healthy: Member[] = [];
  while (healthy.length < ensembleSize) {
    const next = chooseSpare(placing, healthy);
    if (next === undefined) break;
    healthy.push(next);
  }
  const fillers = [...placing.ledgers.bookies.values()]
    .filter(
      ({ id, isDecommissioned }) => !isDecommissioned && !healthy.some(({ bookieId }) => bookieId === id),
    )
    .slice(0, ensembleSize - healthy.length)
    .map(memberOf);
  if (healthy.length + fillers.length < ensembleSize) return undefined;
  // As far apart as they can be, so that no write set has more of them than it must.
  const ensemble = [...healthy];
  for (const [place, filler] of fillers.entries())
    ensemble.splice(Math.floor((place * ensembleSize) / fillers.length), 0, filler);
  const counts = countByWriteSet(quorums, (position) =>
    healthy.some((member) => member === ensemble[position]),
  );
  return Math.min(...counts) >= ackQuorum ? ensemble : undefined;
}

/** A healthy bookie to join `others`, from the racks that they use least, and if it can be, not the last one's. */
export function chooseSpare(
  { ledgers, random, isReachable, usesReserve }: Placing,
  others: readonly Member[],
): Member | undefined {
  const willDo = (bookie: BookieState): boolean =>
    usesReserve && bookie.isReadOnly
      ? isWritable({ ...bookie, isReadOnly: false })
      : isWritable(bookie) && isReachable(memberOf(bookie));
  const candidates = [...ledgers.bookies.values()].filter(
    (bookie) => willDo(bookie) && !others.some(({ bookieId }) => bookieId === bookie.id),
  );
  const racks = others.map(({ bookieId }) => ledgers.bookies.get(bookieId)?.rack);
  const crowding = ({ rack }: BookieState): number =>
    2 * racks.filter((used) => used === rack).length + (racks.at(-1) === rack ? 1 : 0);
  const least = Math.min(...candidates.map(crowding));
  const chosen = drawByFreeSpace(
    random,
    candidates.filter((bookie) => crowding(bookie) === least),
  );
  return chosen && memberOf(chosen);
}

function drawByFreeSpace(random: Random, bookies: readonly BookieState[]): BookieState | undefined {
  if (bookies.length <= 1) return bookies[0];
  const sizes = bookies.map(({ freeBytes }) => Math.max(1, freeBytes));
  const median = sizes.toSorted((a, b) => a - b)[Math.floor((sizes.length - 1) / 2)] ?? 1;
  const weights = sizes.map((size) => Math.ceil(WEIGHT_STEPS * Math.min(MAX_WEIGHT_RATIO, size / median)));
  let draw = random.below(weights.reduce((sum, weight) => sum + weight));
  return bookies[weights.findIndex((weight) => (draw -= weight) < 0)];
}
