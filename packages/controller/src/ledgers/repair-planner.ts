import { every, type Host, type Timer } from '@lograft/host';
import type { LedgerImage } from '@lograft/metadata';
import type { Decision } from '../decision.ts';
import type { DecisionQueue } from '../decision-queue.ts';
import { planRepairs } from './repair-decisions.ts';

const TICK_MS = 500;

/** Times the grace period of bookies that are down, and plans repairs when there may be news, for one Raft term. */
export class RepairPlanner {
  private readonly downTicks = new Map<number, number>();
  private readonly graceTicks: number;
  private readonly ticker: Timer;
  private plannedRevision: number | undefined;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'random' | 'logger'>,
    private readonly ledgers: LedgerImage,
    private readonly graceMs: number,
    private readonly decisions: DecisionQueue,
  ) {
    this.graceTicks = Math.max(1, Math.ceil(graceMs / TICK_MS));
    this.ticker = every(host.clock, TICK_MS, () => this.tick());
  }

  close(): void {
    this.ticker.cancel();
  }

  private tick(): void {
    let isDue = this.plannedRevision !== this.ledgers.revision;
    for (const { id, isLive, isDecommissioned } of this.ledgers.bookies.values()) {
      const ticks = isLive || isDecommissioned ? 0 : (this.downTicks.get(id) ?? 0) + 1;
      this.downTicks.set(id, ticks);
      // Again after each further period, for the ledgers that were too young to seal.
      isDue ||= ticks > 0 && ticks % this.graceTicks === 0;
      if (ticks === this.graceTicks) {
        this.host.logger.warn(
          {},
          `Bookie ${id} has been down for ${this.graceMs} ms: its entries will be copied to any bookie that can take its place`,
        );
      }
    }
    if (isDue) this.decisions.submitOnce('plan repairs', () => this.plan());
  }

  private plan(): Decision {
    const { host, ledgers } = this;
    this.plannedRevision = ledgers.revision;
    const overdue = [...this.downTicks].filter(([, ticks]) => ticks >= this.graceTicks);
    const wallMs = host.clock.wallMs();
    return planRepairs({
      ledgers,
      random: host.random,
      overdueIds: new Set(overdue.map(([id]) => id)),
      // The wall clock may have been put back. A tick's leeway takes in a ledger opened just before its bookie fell.
      isOld: ({ openedWallMs }) => Math.abs(wallMs - openedWallMs) >= this.graceMs - TICK_MS,
    });
  }
}
