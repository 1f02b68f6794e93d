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
  /** The name of the transaction that it is part of. The outcome above is still that of the send alone. */
  readonly transaction?: string;
  /** The value of the record that it was made from. */
  readonly input?: string;
}

export interface Read {
  readonly partition: string;
  /** One pass over the partition. A consumer that seeks takes a new name. */
  readonly consumer: string;
  readonly offset: number;
  readonly value: string;
  /** The name of the transaction that it was read for. */
  readonly transaction?: string;
}

export interface Transaction {
  /** Unique in the history. */
  readonly name: string;
  /** `aborted` only if it cannot have committed, as when no commit was asked for. */
  outcome: 'committed' | 'aborted' | 'unknown';
}

export interface History {
  /** Each producer's, in the order in which it made them. */
  readonly sends: readonly Send[];
  /** Each consumer's, in the order in which it got them. They include a last pass over every partition. */
  readonly reads: readonly Read[];
  /** With these, every read is `read_committed`. */
  readonly transactions?: readonly Transaction[];
  /** Each record that was read from these partitions must be the input of exactly one other that was read. */
  readonly inputPartitions?: readonly string[];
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
    | 'non-monotonic send'
    | 'torn transaction'
    | 'precommitted read'
    | 'circular information flow'
    | 'missing output'
    | 'duplicate output';
  readonly detail: string;
}

type Report = (kind: Anomaly['kind'], detail: string) => void;

interface PartitionHistory extends Pick<History, 'sends' | 'reads'> {
  /** A send outside any transaction counts as committed. */
  readonly fateOf: (send: Send) => Transaction['outcome'];
}

/** Empty if nothing acknowledged was lost, duplicated or reordered, and transactions held. Gaps in offsets are legal. */
export function checkHistory(history: History): Anomaly[] {
  const { sends, reads, transactions = [] } = history;
  const anomalies: Anomaly[] = [];
  const outcomes = new Map(transactions.map(({ name, outcome }) => [name, outcome]));
  const fateOf: PartitionHistory['fateOf'] = ({ transaction }) =>
    transaction === undefined ? 'committed' : (outcomes.get(transaction) ?? 'unknown');

  const sendsByPartition = groupBy(sends, ({ partition }) => partition);
  const readsByPartition = groupBy(reads, ({ partition }) => partition);
  for (const name of new Set([...sendsByPartition.keys(), ...readsByPartition.keys()])) {
    const part = { sends: sendsByPartition.get(name) ?? [], reads: readsByPartition.get(name) ?? [], fateOf };
    const report: Report = (kind, detail) => anomalies.push({ kind, detail: `${name}: ${detail}` });
    for (const check of [checkPlaces, checkOutcomes, checkPolls, checkSendOrder]) check(part, report);
  }
  for (const check of [checkAtomicity, checkInformationFlow, checkOutputs])
    check(history, (kind, detail) => anomalies.push({ kind, detail }));
  return anomalies;
}

/** It keeps its offset, whatever becomes of its transaction. */
function isPromised({ outcome, mayBeLost }: Send): boolean {
  return outcome === 'ok' && !mayBeLost;
}

/** One value at each offset, and one offset for each value. */
function checkPlaces({ sends, reads }: PartitionHistory, report: Report): void {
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

function checkOutcomes({ sends, reads, fateOf }: PartitionHistory, report: Report): void {
  const unexplained = new Set(reads.map(({ value }) => value));
  const lastReadOffset = reads.reduce((last, { offset }) => Math.max(last, offset), -1);
  for (const send of sends) {
    const { value, outcome, offset = Infinity } = send;
    const wasRead = unexplained.delete(value);
    if (wasRead && outcome === 'failed') report('aborted read', `${value} was refused, and then read`);
    if (wasRead && fateOf(send) === 'aborted')
      report('aborted read', `${value} of the aborted ${send.transaction} was read`);
    if (wasRead || !isPromised(send) || fateOf(send) !== 'committed') continue;
    report(offset <= lastReadOffset ? 'lost write' : 'unseen', `${value} was acknowledged at ${offset}`);
  }
  for (const value of unexplained) report('read of a value that nobody sent', value);
}

function checkPolls({ sends, reads, fateOf }: PartitionHistory, report: Report): void {
  const visible = sends.filter((send) => isPromised(send) && fateOf(send) === 'committed');
  const offsets = new Set([...visible, ...reads].flatMap(({ offset }) => offset ?? []));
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
function checkSendOrder({ sends }: PartitionHistory, report: Report): void {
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

/** Whatever its client was told, a transaction of which anything was read has committed, and all of it must show. */
function checkAtomicity({ sends, reads }: History, report: Report): void {
  const wasRead = new Set(reads.map(({ value }) => value));
  const transactional = sends.filter(({ transaction }) => transaction !== undefined);
  for (const [name, writes] of groupBy(transactional, (send) => send.transaction!)) {
    const seen = writes.find(({ value }) => wasRead.has(value));
    const unseen = writes.find((send) => isPromised(send) && !wasRead.has(send.value));
    if (seen && unseen)
      report('torn transaction', `of ${name}, ${seen.value} was read and ${unseen.value} was not`);
  }
}

/** No transaction reads what it wrote, directly or through others. A cycle that needs the order of writes is legal. */
function checkInformationFlow({ sends, reads }: History, report: Report): void {
  const writerOf = new Map(sends.map(({ value, transaction }) => [value, transaction]));
  const sourcesOf = new Map<string, Set<string>>();
  for (const { value, transaction: reader } of reads) {
    const writer = writerOf.get(value);
    if (reader === undefined || writer === undefined) continue;
    if (reader === writer) report('precommitted read', `${reader} read its own ${value}`);
    else sourcesOf.set(reader, (sourcesOf.get(reader) ?? new Set<string>()).add(writer));
  }
  // Depth first, using up each edge as it is followed. It does not recurse, as a chain may be as long as the history.
  for (const start of sourcesOf.keys()) {
    const path = [start];
    while (path.length > 0) {
      const sources = sourcesOf.get(path.at(-1)!);
      const [next] = sources ?? [];
      if (next === undefined) {
        path.pop();
        continue;
      }
      sources!.delete(next);
      if (!path.includes(next)) path.push(next);
      else report('circular information flow', [...path.slice(path.indexOf(next)), next].join(' read from '));
    }
  }
}

function checkOutputs({ sends, reads, inputPartitions = [] }: History, report: Report): void {
  const wasRead = new Set(reads.map(({ value }) => value));
  const seenOutputs = sends.filter(({ input, value }) => input !== undefined && wasRead.has(value));
  const outputsOf = groupBy(seenOutputs, (send) => send.input!);
  const inputs = reads.filter(({ partition }) => inputPartitions.includes(partition));
  for (const input of new Set(inputs.map(({ value }) => value))) {
    const outputs = outputsOf.get(input)?.map(({ value }) => value) ?? [];
    if (outputs.length === 0) report('missing output', `nothing was made from ${input}`);
    if (outputs.length > 1) report('duplicate output', `${outputs.join(' and ')} were made from ${input}`);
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
