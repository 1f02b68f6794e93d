// What a plan is made from, and what it is made of.
import type { TopicPartition } from '@lograft/client/node';

export interface Broker {
  readonly id: number;
  readonly rack: string | undefined;
  readonly isLive: boolean;
  /** How much more its disk may take. Undefined if that is not known. */
  readonly roomBytes: number | undefined;
}

export interface Partition extends TopicPartition {
  /** Preferred leader first. During a move, those that it is to have. A ledger partition has only its owner. */
  readonly replicas: readonly number[];
  /** Only during a move: those that it had before. */
  readonly movingFrom: readonly number[] | undefined;
  readonly leader: number | undefined;
  readonly isr: readonly number[];
  readonly isLedger: boolean;
  /** Undefined if nobody chose one: the default follows the replication factor. */
  readonly minInsyncReplicas: number | undefined;
  /** Of one replica. */
  readonly sizeBytes: number;
}

export interface Layout {
  /** The registered ones. A partition may also name one that has been unregistered. */
  readonly brokers: readonly Broker[];
  readonly partitions: readonly Partition[];
}

export type Goal =
  | { readonly kind: 'balance' }
  | { readonly kind: 'drain'; readonly brokerId: number }
  | { readonly kind: 'replicate'; readonly topics: ReadonlySet<string>; readonly replicationFactor: number };

export interface Move extends TopicPartition {
  readonly from: readonly number[];
  readonly to: readonly number[];
  /** Of one replica. */
  readonly sizeBytes: number;
  readonly isLedger: boolean;
  /** `running` is under way already, and `redirected` takes the place of one that is. */
  readonly state: 'new' | 'running' | 'redirected';
}

export function nameOf({ topic, partition }: TopicPartition): string {
  return `${topic}-${partition}`;
}

export function without(ids: readonly number[], excluded: readonly number[]): number[] {
  return ids.filter((id) => !excluded.includes(id));
}

export function isSameList(a: readonly number[], b: readonly number[]): boolean {
  return a.join() === b.join();
}

/** How much these moves copy: to one broker, or to all. */
export function bytesToCopy(moves: readonly Move[], brokerId?: number): number {
  return moves.reduce((sum, { from, to, sizeBytes }) => {
    const receivers = without(to, from).filter((id) => id === (brokerId ?? id));
    return sum + receivers.length * sizeBytes;
  }, 0);
}
