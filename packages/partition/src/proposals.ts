import { type Host, sleep } from '@lograft/host';

const RESEND_DELAY_MS = 100;

/** Takes proposals to the controller. It resolves, whatever the outcome, once the metadata shows any that there is. */
export type SendProposals<Proposal> = (proposals: readonly Proposal[]) => Promise<void>;

/** A partition's leader. Its proposal stands until the metadata shows that it was decided. */
interface Proposer<Proposal> {
  readonly proposal: Proposal | undefined;
}

/** Sends all of this broker's pending proposals of one kind together, and again until each has been decided. */
export class Proposals<Proposal> {
  private readonly proposers = new Set<Proposer<Proposal>>();
  private isSending = false;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'fail'>,
    private readonly send: SendProposals<Proposal>,
  ) {}

  add(proposer: Proposer<Proposal>): void {
    this.proposers.add(proposer);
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

  private pending(): Proposal[] {
    const proposals: Proposal[] = [];
    for (const proposer of this.proposers) {
      if (proposer.proposal === undefined) this.proposers.delete(proposer);
      else proposals.push(proposer.proposal);
    }
    return proposals;
  }
}
