import type { ConnectionQuota } from './connection-quota.ts';
import { type Waiter, WaitingRoom } from './waiting-room.ts';

const MAX_UNAUTHENTICATED = 1024;
/** For the TLS handshake and the login together. */
const AUTHENTICATION_TIMEOUT_MS = 10_000;
/** Room past the quotas for other nodes, on a listener that serves them. */
const PEER_CONNECTION_RESERVE = 256;

/** What decides who may come in by one listener. Each has its own rooms, so that a flood at one spares the others. */
export class Entrance {
  readonly unauthenticated = new WaitingRoom(MAX_UNAUTHENTICATED);
  readonly reserve: WaitingRoom | undefined;

  /**
   * `fromArrival` count a connection at once. `fromAuthentication` are shared by all addresses, so they count it only
   * once it has authenticated, or stalled handshakes could use them up.
   */
  constructor(
    readonly fromArrival: readonly ConnectionQuota[],
    readonly fromAuthentication: readonly ConnectionQuota[],
    servesPeers: boolean,
  ) {
    this.reserve = servesPeers ? new WaitingRoom(PEER_CONNECTION_RESERVE) : undefined;
  }

  onTick(elapsedMs: number): void {
    for (const waiter of this.unauthenticated.takeOverdue(elapsedMs, AUTHENTICATION_TIMEOUT_MS))
      waiter.turnAway(`it did not finish its TLS handshake or login within ${AUTHENTICATION_TIMEOUT_MS} ms`);
  }
}

/** One connection's standing with its listener's limits, from the moment that it is accepted. */
export class Admission implements Waiter {
  /** Why the connection may stay only if it is another node's. */
  clientRefusal: string | undefined;
  private readonly countedBy: ConnectionQuota[] = [];

  constructor(
    private readonly entrance: Entrance,
    readonly address: string,
    private readonly onTurnedAway: (cause: string) => void,
  ) {}

  /** Says whether it may go on. */
  arrive({ mustAuthenticate }: { mustAuthenticate: boolean }): boolean {
    const { fromArrival, fromAuthentication, unauthenticated } = this.entrance;
    const quotas = [...fromArrival, ...fromAuthentication];
    if (!this.count(mustAuthenticate ? fromArrival : quotas, quotas)) return false;
    if (!mustAuthenticate) return true;
    const cause = `it made way for a newer one, as ${MAX_UNAUTHENTICATED} had not finished their TLS handshake or login`;
    unauthenticated.enter(this)?.turnAway(cause);
    return true;
  }

  /** The connection may be turned away even now, if others have authenticated meanwhile. Harmless a second time. */
  onAuthenticated(): void {
    const { fromAuthentication, unauthenticated } = this.entrance;
    if (unauthenticated.leave(this) && this.clientRefusal === undefined)
      this.count(fromAuthentication, fromAuthentication);
  }

  /** When it closes, or turns out to be another node's: those count towards nothing. */
  release(): void {
    this.entrance.unauthenticated.leave(this);
    this.entrance.reserve?.leave(this);
    for (const quota of this.countedBy.splice(0)) quota.add(this.address, -1);
  }

  turnAway(cause: string): void {
    this.release();
    this.onTurnedAway(cause);
  }

  private count(counting: readonly ConnectionQuota[], consulted: readonly ConnectionQuota[]): boolean {
    const refusal = consulted
      .map((quota) => quota.refusalOf(this.address))
      .find((each) => each !== undefined);
    if (refusal === undefined) {
      for (const quota of counting) quota.add(this.address, 1);
      this.countedBy.push(...counting);
      return true;
    }
    this.clientRefusal = refusal;
    const { reserve } = this.entrance;
    (reserve === undefined ? this : reserve.enter(this))?.turnAway(refusal);
    return reserve !== undefined;
  }
}
