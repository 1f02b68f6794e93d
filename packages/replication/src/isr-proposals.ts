import { type Host, sleep } from '@lograft/host';
import type { IsrProposal } from './isr-tracker.ts';
import type { Leader } from './leader.ts';

const RESEND_DELAY_MS = 100;

/** Takes proposals to the controller. It resolves, whatever the outcome, once the metadata shows any that there is. */
export type SendProposals = (proposals: readonly IsrProposal[]) => Promise<void>;

/** Sends all of this broker's pending ISR proposals together, and again until each has been decided. */
export class IsrProposals {
  private readonly leaders = new Set<Leader>();
  private isSending = false;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'fail'>,
    private readonly send: SendProposals,
  ) {}

  add(leader: Leader): void {
    this.leaders.add(leader);
    if (this.isSending) return;
    this.isSending = true;
    this.host.clock.endOfTurn(() => void this.drain().catch(this.host.fail));
  }

  private async drain(): Promise<void> {
    for (let batch = this.pending(); batch.length > 0; batch = this.pending()) {
      await this.send(batch);
      const sent = new Set(batch);
      if (this.pending().some((proposal) => sent.has(proposal)))
        await sleep(this.host.clock, RESEND_DELAY_MS);
    }
    this.isSending = false;
  }

  private pending(): IsrProposal[] {
    for (const leader of this.leaders) if (leader.proposal === undefined) this.leaders.delete(leader);
    return [...this.leaders].flatMap((leader) => leader.proposal ?? []);
  }
}
