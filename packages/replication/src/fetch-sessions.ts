import { type Caller, defineService, type Service } from '@lograft/protocol';
import { FetchSession, type SessionContext } from './fetch-session.ts';
import { type PartitionId, ReplicaFetch } from './replica-fetch.ts';

/** Serves ReplicaFetch, with one session for each connection that asks. */
export class FetchSessions {
  readonly service: Service;
  private readonly sessions = new Map<Caller, FetchSession>();

  constructor(context: SessionContext) {
    this.service = defineService(ReplicaFetch, (request, call) => {
      let session = this.sessions.get(call.caller);
      if (session === undefined) {
        session = new FetchSession(context, { brokerId: request.brokerId, brokerEpoch: request.brokerEpoch });
        this.sessions.set(call.caller, session);
        call.caller.onClose(() => {
          this.sessions.get(call.caller)?.close();
          this.sessions.delete(call.caller);
        });
      }
      return session.fetch(request, call);
    });
  }

  onElected(id: PartitionId): void {
    for (const session of this.sessions.values()) session.onElected(id);
  }
}
