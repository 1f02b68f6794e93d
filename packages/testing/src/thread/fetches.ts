import type { Handler } from '@lograft/broker';
import type { TopicState } from '@lograft/metadata';
import { type Caller, Fetch, type RequestOf, SyncGroup } from '@lograft/protocol';

interface Fetching {
  readonly clientId: string | null;
  /** By topic name or id, as the request had it. */
  readonly partitions: Set<string>;
  isInFlight: boolean;
}

/** What each open connection is fetching. Nothing else shows that a consumer has settled where to read from. */
export class Fetches {
  readonly #byCaller = new Map<Caller, Fetching>();

  /** A fetch names no group, so consumers with one client id can only be counted. */
  connectionCount(clientId: string, { name, id }: TopicState, index: number): number {
    return [...this.#byCaller.values()].filter(
      ({ partitions, ...each }) =>
        (each.clientId ?? '') === clientId &&
        (partitions.has(`${name}/${index}`) || partitions.has(`${id}/${index}`)),
    ).length;
  }

  wrap(handler: Handler): Handler {
    if (handler.api === SyncGroup) {
      return {
        ...handler,
        handle: (request, call, isVisible) => {
          // These may be from before the rebalance, for partitions that are now another member's.
          for (const { clientId, partitions, isInFlight } of this.#byCaller.values())
            if (clientId === call.clientId && !isInFlight) partitions.clear();
          return handler.handle(request, call, isVisible);
        },
      };
    }
    if (handler.api !== Fetch) return handler;
    return {
      ...handler,
      handle: async (request, call, isVisible) => {
        const fetching = this.#note(call.caller, call.clientId, request as RequestOf<typeof Fetch>);
        fetching.isInFlight = true;
        try {
          return await handler.handle(request, call, isVisible);
        } finally {
          fetching.isInFlight = false;
        }
      },
    };
  }

  /** Call when the broker is killed, which closes its connections without a word. */
  clear(): void {
    this.#byCaller.clear();
  }

  #note(
    caller: Caller,
    clientId: string | null,
    { sessionEpoch, topics }: RequestOf<typeof Fetch>,
  ): Fetching {
    let fetching = this.#byCaller.get(caller);
    if (fetching === undefined) {
      this.#byCaller.set(caller, (fetching = { clientId, partitions: new Set(), isInFlight: false }));
      caller.onClose(() => this.#byCaller.delete(caller));
    }
    // Within a session, a fetch names only what has changed.
    if (sessionEpoch <= 0) fetching.partitions.clear();
    for (const { topic, topicId, partitions } of topics)
      for (const { partition } of partitions) fetching.partitions.add(`${topic || topicId}/${partition}`);
    return fetching;
  }
}
