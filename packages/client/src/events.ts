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
    };

/** A message on the diagnostics channel `lograft:client`. Later versions may add types. */
export type ClientEvent = EventDetails & { readonly clientId: string };
