import { type Caller, defineService, ProtocolError, type RequestOf, type Service } from '@lograft/protocol';
import { FetchSession, type SessionContext } from './fetch-session.ts';
import { type PartitionId, ReplicaFetch } from './replica-fetch.ts';

interface Opened {
  readonly brokerEpoch: number;
  readonly sessionId: number;
  readonly session: FetchSession;
}

/**
 * Serves ReplicaFetch, to each follower's newest connection only. A follower says each position once, so a late
 * request on a connection that it has given up would leave the leader with a stale one for good.
 */
export class FetchSessions {
  readonly service: Service;
  private readonly byBrokerId = new Map<number, Opened>();

  constructor(
    private readonly context: SessionContext,
    private readonly isRegistered: (brokerId: number) => boolean,
  ) {
    this.service = defineService(ReplicaFetch, (request, call) =>
      this.sessionFor(request, call.caller).fetch(request, call),
    );
  }

  onElected(id: PartitionId): void {
    for (const { session } of this.byBrokerId.values()) session.onElected(id);
  }

  private sessionFor(
    { brokerId, brokerEpoch, sessionId }: RequestOf<typeof ReplicaFetch>,
    caller: Caller,
  ): FetchSession {
    const known = this.byBrokerId.get(brokerId);
    const lead = known === undefined ? 1 : brokerEpoch - known.brokerEpoch || sessionId - known.sessionId;
    if (known !== undefined && lead === 0) return known.session;
    if (lead < 0) throw new ProtocolError(`broker ${brokerId} has a newer connection`);
    if (!this.isRegistered(brokerId))
      throw new ProtocolError(`broker ${brokerId} is not known to be registered`);

    known?.session.close();
    const session = new FetchSession(this.context, { brokerId, brokerEpoch });
    this.byBrokerId.set(brokerId, { brokerEpoch, sessionId, session });
    caller.onClose(() => session.close());
    return session;
  }
}
