// Balance comes first and stickiness second. Members keep what they had, the rest goes to whoever has least, and
// partitions then move from the fullest member for as long as that evens things out. The loads end as even as the
// subscriptions allow. When all subscribe alike, no assignment that is as even moves fewer partitions.
import { invariant } from '@lograft/host';
import { append, type AssignableTopic, type Assignee, type Assignment, compareText } from './assignor.ts';

interface Partition {
  readonly topicId: string;
  readonly index: number;
}

/** Topics that have the same subscribers, and whose partitions are therefore interchangeable. */
interface Pool {
  readonly topics: AssignableTopic[];
  readonly subscribers: readonly Holder[];
  /** The last search that came by. */
  search: number;
}

interface Holder {
  readonly member: Assignee;
  /** Stacks, none of them empty. What the member had before lies lowest, and so is the last to go. */
  readonly held: Map<Pool, Partition[]>;
  load: number;
  /** Nothing that it holds can move to any gain, now or later. */
  isSettled: boolean;
  /** The last search that reached it, and by which way. */
  search: number;
  via: { readonly giver: Holder; readonly pool: Pool } | undefined;
}

export function assignUniformly(members: readonly Assignee[]): Map<string, Assignment> {
  const holders = members
    .toSorted((a, b) => compareText(a.memberId, b.memberId))
    .map((member): Holder => ({
      member,
      held: new Map(),
      load: 0,
      isSettled: false,
      search: 0,
      via: undefined,
    }));
  const pools = poolsOf(holders);
  const unowned = keepPrevious(holders, pools);
  const [first] = pools;
  if (first !== undefined && pools.length === 1) shedExcess(first, unowned);
  // Those with the least choice of owner go first, which leaves less to even out.
  for (const pool of pools.toSorted((a, b) => a.subscribers.length - b.subscribers.length))
    deal(pool, unowned.get(pool) ?? []);
  evenOut(holders);
  return new Map(holders.map((holder) => [holder.member.memberId, assignmentOf(holder)]));
}

function poolsOf(holders: readonly Holder[]): Pool[] {
  const bySubscription = new Map<readonly AssignableTopic[], Holder[]>();
  for (const holder of holders) append(bySubscription, holder.member.topics, holder);
  const subscriptionsOf = new Map<AssignableTopic, number[]>();
  for (const [number, topics] of [...bySubscription.keys()].entries())
    for (const topic of topics) append(subscriptionsOf, topic, number);

  const alike = [...bySubscription.values()];
  const pools = new Map<string, Pool>();
  for (const [topic, numbers] of subscriptionsOf) {
    const key = numbers.join();
    const pool = pools.get(key);
    if (pool !== undefined) {
      pool.topics.push(topic);
      continue;
    }
    const subscribers: Holder[] = [];
    for (const number of numbers) for (const holder of alike[number] ?? []) subscribers.push(holder);
    pools.set(key, { topics: [topic], subscribers, search: 0 });
  }
  return [...pools.values()];
}

/** Returns the partitions that nobody kept. */
function keepPrevious(holders: readonly Holder[], pools: readonly Pool[]): Map<Pool, Partition[]> {
  const claims = new Map<string, Holder[]>();
  for (const holder of holders)
    for (const topicId of holder.member.previous.keys()) append(claims, topicId, holder);

  const unowned = new Map<Pool, Partition[]>();
  for (const pool of pools) {
    const subscribers = new Set(pool.subscribers);
    for (const { id: topicId, partitionCount } of pool.topics) {
      const owners = new Map<number, Holder>();
      for (const holder of claims.get(topicId) ?? []) {
        if (!subscribers.has(holder)) continue;
        for (const index of holder.member.previous.get(topicId) ?? []) owners.set(index, holder);
      }
      for (let index = 0; index < partitionCount; index++) {
        const owner = owners.get(index);
        if (owner === undefined) append(unowned, pool, { topicId, index });
        else give(owner, pool, { topicId, index });
      }
    }
  }
  // Interleaved, so that a member gives up some of each topic and not all of one.
  for (const { held } of holders) for (const stack of held.values()) stack.sort((a, b) => a.index - b.index);
  return unowned;
}

/** Where all subscribe alike, what a member has above the largest share must move, and needs no search. */
function shedExcess(pool: Pool, unowned: Map<Pool, Partition[]>): void {
  const partitionCount = pool.topics.reduce((sum, topic) => sum + topic.partitionCount, 0);
  const largestShare = Math.ceil(partitionCount / pool.subscribers.length);
  for (const holder of pool.subscribers) {
    while (holder.load > largestShare) append(unowned, pool, take(holder, pool));
  }
}

/** Raises the lowest loads, one round at a time. */
function deal(pool: Pool, partitions: readonly Partition[]): void {
  if (partitions.length === 0) return;
  const takers = pool.subscribers.toSorted((a, b) => a.load - b.load);
  let level = takers[0]?.load ?? 0;
  let next = 0;
  for (const partition of partitions) {
    if (takers[next]?.load !== level) [next, level] = [0, level + 1];
    const taker = takers[next++];
    invariant(taker !== undefined, 'a pool has a subscriber');
    give(taker, pool, partition);
  }
}

/** Each turn either settles a member or lowers the sum of the squared loads, so this ends. */
function evenOut(holders: readonly Holder[]): void {
  for (let search = 1; ; search++) {
    let fullest: Holder | undefined;
    for (const holder of holders)
      if (!holder.isSettled && holder.load > (fullest?.load ?? 1)) fullest = holder;
    if (fullest === undefined) return;
    relieve(fullest, search);
  }
}

/**
 * Looks, breadth first, for a member with at least two fewer. If the two share no topic, the members between them
 * each take one partition and pass another on. If there is none, all that were reached are within one of the
 * fullest and can give only to each other, so they are settled.
 */
function relieve(fullest: Holder, search: number): void {
  fullest.search = search;
  fullest.via = undefined;
  const reached = [fullest];
  for (const giver of reached) {
    for (const pool of giver.held.keys()) {
      if (pool.search === search) continue;
      pool.search = search;
      const via = { giver, pool };
      let lightest = fullest;
      for (const holder of pool.subscribers) {
        if (holder.search === search || holder.isSettled) continue;
        holder.search = search;
        holder.via = via;
        reached.push(holder);
        if (holder.load < lightest.load) lightest = holder;
      }
      if (lightest.load <= fullest.load - 2) return passAlong(lightest);
    }
  }
  for (const holder of reached) holder.isSettled = true;
}

function passAlong(last: Holder): void {
  for (let taker = last; taker.via !== undefined; taker = taker.via.giver)
    give(taker, taker.via.pool, take(taker.via.giver, taker.via.pool));
}

function give(holder: Holder, pool: Pool, partition: Partition): void {
  append(holder.held, pool, partition);
  holder.load++;
}

function take(holder: Holder, pool: Pool): Partition {
  const stack = holder.held.get(pool) ?? [];
  const partition = stack.pop();
  invariant(partition !== undefined, 'a giver holds a partition of the pool');
  if (stack.length === 0) holder.held.delete(pool);
  holder.load--;
  return partition;
}

function assignmentOf({ held }: Holder): Assignment {
  const assignment = new Map<string, number[]>();
  for (const stack of held.values())
    for (const { topicId, index } of stack) append(assignment, topicId, index);
  for (const indexes of assignment.values()) indexes.sort((a, b) => a - b);
  return assignment;
}
