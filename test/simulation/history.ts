// Judges what clients saw, on plain data, so that the simulator and the run on real processes share one judge.

export interface Send {
  /** Names the partition, as in `orders-3`. */
  readonly partition: string;
  readonly producer: string;
  /** Unique in the history. */
  readonly value: string;
  /** `failed` only if the record cannot have been stored. A timeout or a lost leader is `unknown`. */
  outcome: 'ok' | 'failed' | 'unknown';
  /** Where the acknowledgement put it. */
  offset?: number;
  /** Sent with acks=0 or 1, so it may be lost though acknowledged. */
  readonly mayBeLost?: boolean;
  /** Retried without idempotence, so it may be stored twice, or late. */
  readonly mayRepeat?: boolean;
}

export interface Read {
  readonly partition: string;
  /** One pass over the partition. A consumer that seeks takes a new name. */
  readonly consumer: string;
  readonly offset: number;
  readonly value: string;
}

export interface History {
  /** Each producer's, in the order in which it made them. */
  readonly sends: readonly Send[];
  /** Each consumer's, in the order in which it got them. They include a last pass over every partition. */
  readonly reads: readonly Read[];
}

export interface Anomaly {
  readonly kind:
    | 'inconsistent offsets'
    | 'duplicate'
    | 'lost write'
    | 'unseen'
    | 'aborted read'
    | 'read of a value that nobody sent'
    | 'poll skip'
    | 'non-monotonic poll'
    | 'non-monotonic send';
  readonly detail: string;
}

type Report = (kind: Anomaly['kind'], detail: string) => void;

/** Empty if nothing acknowledged was lost, duplicated or reordered. Gaps in offsets are legal. */
export function checkHistory({ sends, reads }: History): Anomaly[] {
  const anomalies: Anomaly[] = [];
  const sendsByPartition = groupBy(sends, ({ partition }) => partition);
  const readsByPartition = groupBy(reads, ({ partition }) => partition);
  for (const name of new Set([...sendsByPartition.keys(), ...readsByPartition.keys()])) {
    const history = { sends: sendsByPartition.get(name) ?? [], reads: readsByPartition.get(name) ?? [] };
    const report: Report = (kind, detail) => anomalies.push({ kind, detail: `${name}: ${detail}` });
    for (const check of [checkPlaces, checkOutcomes, checkPolls, checkSendOrder]) check(history, report);
  }
  return anomalies;
}

function isPromised({ outcome, mayBeLost }: Send): boolean {
  return outcome === 'ok' && !mayBeLost;
}

/** One value at each offset, and one offset for each value. */
function checkPlaces({ sends, reads }: History, report: Report): void {
  const mayRepeat = new Set(sends.filter((send) => send.mayRepeat).map(({ value }) => value));
  const valueAt = new Map<number, string>();
  const offsetOf = new Map<string, number>();
  for (const { offset, value } of [...sends.filter(isPromised), ...reads]) {
    if (offset === undefined) continue;
    const otherValue = valueAt.get(offset) ?? value;
    const otherOffset = offsetOf.get(value) ?? offset;
    if (otherValue !== value)
      report('inconsistent offsets', `${otherValue} and ${value} are both at ${offset}`);
    if (otherOffset !== offset && !mayRepeat.has(value))
      report('duplicate', `${value} is at ${otherOffset} and at ${offset}`);
    valueAt.set(offset, value);
    offsetOf.set(value, offset);
  }
}

function checkOutcomes({ sends, reads }: History, report: Report): void {
  const unexplained = new Set(reads.map(({ value }) => value));
  const lastReadOffset = reads.reduce((last, { offset }) => Math.max(last, offset), -1);
  for (const send of sends) {
    const { value, outcome, offset = Infinity } = send;
    const wasRead = unexplained.delete(value);
    if (wasRead && outcome === 'failed') report('aborted read', `${value} was refused, and then read`);
    if (wasRead || !isPromised(send)) continue;
    report(offset <= lastReadOffset ? 'lost write' : 'unseen', `${value} was acknowledged at ${offset}`);
  }
  for (const value of unexplained) report('read of a value that nobody sent', value);
}

function checkPolls({ sends, reads }: History, report: Report): void {
  const offsets = new Set([...sends.filter(isPromised), ...reads].flatMap(({ offset }) => offset ?? []));
  const known = [...offsets].sort((a, b) => a - b);
  const successorOf = new Map(known.map((offset, rank) => [offset, known[rank + 1]]));
  for (const [consumer, polled] of groupBy(reads, (read) => read.consumer)) {
    for (let index = 1; index < polled.length; index++) {
      const [from, to] = [polled[index - 1]!.offset, polled[index]!.offset];
      if (to <= from) report('non-monotonic poll', `${consumer} went from ${from} to ${to}`);
      else if (to !== successorOf.get(from)) report('poll skip', `${consumer} went from ${from} to ${to}`);
    }
  }
}

/** A send that was given up on may still land, and at any time, so only the acknowledged ones have an order. */
function checkSendOrder({ sends }: History, report: Report): void {
  const placed = sends.filter((send) => isPromised(send) && send.offset !== undefined);
  for (const [producer, made] of groupBy(placed, (send) => send.producer)) {
    for (let index = 1; index < made.length; index++) {
      const [earlier, later] = [made[index - 1]!, made[index]!];
      if (later.offset! > earlier.offset!) continue;
      report(
        'non-monotonic send',
        `${producer} put ${earlier.value} at ${earlier.offset}, and then ${later.value} at ${later.offset}`,
      );
    }
  }
}

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group === undefined) groups.set(keyOf(item), [item]);
    else group.push(item);
  }
  return groups;
}
