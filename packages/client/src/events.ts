import type { ClientError } from './client-error.ts';
import type { TopicPartition } from './cluster/topic.ts';

export type EventDetails =
  | { readonly type: 'connected'; readonly address: string }
  | { readonly type: 'disconnected'; readonly address: string; readonly reason: string }
  /** An attempt has failed, and another will follow. `action` reads like `find topic "orders"`. */
  | { readonly type: 'retry'; readonly action: string; readonly error: ClientError }
  | {
      readonly type: 'assigned' | 'revoked' | 'lost';
      readonly groupId: string | undefined;
      readonly partitions: readonly TopicPartition[];
    }
  | {
      readonly type: 'joined';
      readonly groupId: string;
      readonly memberId: string;
      readonly generationId: number;
    }
  | { readonly type: 'left'; readonly groupId: string; readonly memberId: string; readonly reason: string }
  | {
      readonly type: 'committed';
      readonly groupId: string;
      readonly offsets: readonly (TopicPartition & { readonly offset: number })[];
    }
  /** The log does not hold `offset`, so reading goes on from one of its ends. */
  | (TopicPartition & {
      readonly type: 'offset-reset';
      readonly offset: number;
      readonly to: 'earliest' | 'latest';
    })
  /** What was read from `offset` up to `readOffset` is no longer in the log. */
  | (TopicPartition & { readonly type: 'truncated'; readonly offset: number; readonly readOffset: number });

/** A message on the diagnostics channel `lograft:client`. Later versions may add types. */
export type ClientEvent = EventDetails & { readonly clientId: string };
