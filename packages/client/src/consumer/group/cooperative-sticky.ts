import type { TopicPartition } from '../../cluster/topic.ts';
import { keyOf } from '../claim.ts';
import type { PartitionCounts } from '../subscription.ts';
import type { Subscriber } from './subscriber.ts';

interface Share {
  readonly member: Subscriber;
  /** What the member already owns comes first, so that giving away from the end moves the least. */
  readonly partitions: TopicPartition[];
}

/**
 * Balances the members while moving few partitions. One that is to move goes to nobody in this generation:
 * its owner sees that it is missing, gives it up and joins again, and only then can another member have it.
 */
export function assignCooperatively(
  members: readonly Subscriber[],
  counts: PartitionCounts,
): Map<Subscriber, TopicPartition[]> {
  const shares = members.map((member): Share => ({ member, partitions: [] }));
  const owners = ownersOf(shares);
  const unowned: { place: TopicPartition; takers: Share[] }[] = [];
  for (const [topic, count] of counts) {
    const takers = shares.filter(({ member }) => member.topics.has(topic));
    for (let partition = 0; partition < count && takers.length > 0; partition++) {
      const place = { topic, partition };
      const owner = owners.get(keyOf(place));
      if (owner?.member.topics.has(topic)) owner.partitions.push(place);
      else unowned.push({ place, takers });
    }
  }
  // Those with the least choice go first.
  for (const { place, takers } of unowned.sort((a, b) => a.takers.length - b.takers.length)) {
    takers
      .reduce((least, share) => (share.partitions.length < least.partitions.length ? share : least))
      .partitions.push(place);
  }
  while (moveOne(shares, owners));
  const isFreeFor = (share: Share, key: string): boolean => !owners.has(key) || owners.get(key) === share;
  return new Map(
    shares.map((share) => [share.member, share.partitions.filter((place) => isFreeFor(share, keyOf(place)))]),
  );
}

/** The later generation's claim holds. A partition that two claim with equal right is nobody's, and not free. */
function ownersOf(shares: readonly Share[]): Map<string, Share | undefined> {
  const owners = new Map<string, Share | undefined>();
  const generations = new Map<string, number>();
  for (const share of shares) {
    const { owned, generationId } = share.member;
    for (const key of new Set(owned.map(keyOf))) {
      const rival = generations.get(key) ?? -Infinity;
      if (generationId < rival) continue;
      owners.set(key, generationId > rival ? share : undefined);
      generations.set(key, generationId);
    }
  }
  return owners;
}

/** Each move narrows the gap between two members, so they come to an end. False when there is none to make. */
function moveOne(shares: readonly Share[], owners: ReadonlyMap<string, Share | undefined>): boolean {
  const hasSpare = (share: Share): number => {
    const last = share.partitions.at(-1);
    return last !== undefined && owners.get(keyOf(last)) !== share ? 1 : 0;
  };
  const bySize = shares.toSorted(
    (a, b) => a.partitions.length - b.partitions.length || hasSpare(a) - hasSpare(b),
  );
  for (const giver of bySize.toReversed()) {
    for (const taker of bySize) {
      if (giver.partitions.length - taker.partitions.length < 2) break;
      const index = giver.partitions.findLastIndex(({ topic }) => taker.member.topics.has(topic));
      if (index < 0) continue;
      taker.partitions.push(...giver.partitions.splice(index, 1));
      return true;
    }
  }
  return false;
}
