import type { BookieHeartbeat } from '@lograft/metadata';
import type { Refusal, RequestOf } from '@lograft/protocol';
import type { Decision, Fencing } from '../decision.ts';
import { Liveness } from '../liveness.ts';
import type { Run } from '../session.ts';
import { hasNewSpace, reviseBookie } from './bookie-decisions.ts';
import { helpBookie } from './repair-decisions.ts';

type Heartbeat = RequestOf<typeof BookieHeartbeat>;

/** Which bookies are live, and what their heartbeats say of their disks. */
export class BookieLiveness extends Liveness {
  protected readonly role = 'Bookie';
  private readonly latest = new Map<number, Heartbeat>();

  onHeartbeat(heartbeat: Heartbeat): Refusal | undefined {
    const { ledgers } = this.image;
    const { bookieId: id, bookieEpoch: epoch, phase, stuckLedgerIds } = heartbeat;
    const refused = this.hear(id, epoch, phase);
    if (refused !== undefined) return refused;
    this.latest.set(id, heartbeat);
    const bookie = ledgers.bookies.get(id);
    if (bookie !== undefined && hasNewSpace(bookie, heartbeat))
      this.decisions.submitOnce(`space ${id}`, () => reviseBookie(ledgers, { id, epoch, space: heartbeat }));
    if (stuckLedgerIds.length > 0)
      this.decisions.submitOnce(`help ${id}`, () =>
        helpBookie({ ledgers, random: this.host.random }, id, stuckLedgerIds),
      );
    return undefined;
  }

  protected ids(): Iterable<number> {
    return this.image.ledgers.bookies.keys();
  }

  protected runOf(id: number): Run | undefined {
    return this.image.ledgers.bookies.get(id);
  }

  /** With its space in the same record, so that a full bookie is never taken for a writable one. */
  protected setFenced({ id, epoch, isFenced }: Fencing): Decision {
    const heartbeat = this.latest.get(id);
    const space = heartbeat?.bookieEpoch === epoch ? heartbeat : undefined;
    return reviseBookie(this.image.ledgers, { id, epoch, isLive: !isFenced, space });
  }
}
