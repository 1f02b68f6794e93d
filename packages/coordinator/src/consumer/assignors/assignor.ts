/** Partitions by topic id, in rising order. No topic is listed without any. */
export type Assignment = ReadonlyMap<string, readonly number[]>;

export interface AssignableTopic {
  readonly id: string;
  readonly partitionCount: number;
}

export interface Assignee {
  readonly memberId: string;
  readonly instanceId: string | null;
  /** One object stands for each topic. Members that subscribe alike should share the list, which saves time. */
  readonly topics: readonly AssignableTopic[];
  /** It may name partitions that are gone, that the member no longer wants, or that another names too. */
  readonly previous: Assignment;
}

/** Gives each partition to one of its topic's subscribers. The result is by member id, and has every member. */
export type Assignor = (members: readonly Assignee[]) => Map<string, Assignment>;

/** By code unit, as Java orders strings, and so the same under every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list === undefined) lists.set(key, [value]);
  else list.push(value);
}
