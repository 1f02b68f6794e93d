import type { Condition, Host } from '@lograft/host';
import type { AlterChains, Chain, ChainChange, Image, PartitionState, TopicConfig } from '@lograft/metadata';
import type { Proposals } from '@lograft/partition';
import type { RequestInput } from '@lograft/protocol';
import type { Limiter } from '@lograft/storage';
import type { Bookies } from '../client/bookies.ts';
import type { TailBudget } from './tail.ts';

const COMPLAINT_INTERVAL_MS = 10_000;

export type ChainProposal = RequestInput<typeof AlterChains>['proposals'][number];

export interface OwnerConfig {
  readonly voters: readonly { readonly nodeId: number }[];
  readonly ledgerRequestTimeoutMs: number;
  readonly ledgerSnapshotIntervalBytes: number;
}

/** What all the ledger partitions of one broker share. */
export interface OwnerContext {
  readonly host: Pick<Host, 'clock' | 'work' | 'logger' | 'fail'>;
  readonly config: OwnerConfig;
  readonly image: Image;
  readonly bookies: Bookies;
  readonly proposals: Proposals<ChainProposal>;
  readonly tailBudget: TailBudget;
  readonly takeovers: Limiter;
  /** Notified whenever a request that waits for some partition may be able to go on. */
  readonly progress: Condition;
  hasController(): boolean;
}

/** This broker's right to one chain, for one leader epoch, and the one change to it that may be undecided. */
export class Ownership {
  proposal: ChainProposal | undefined;
  isOver = false;
  private onDecided: (() => void) | undefined;
  private lastComplaintMs = -Infinity;

  constructor(
    readonly context: OwnerContext,
    readonly name: string,
    public state: PartitionState,
    public config: TopicConfig,
  ) {}

  get chain(): Chain {
    return this.context.image.ledgers.chain(this.state.topicId, this.state.index);
  }

  /** Calls back when the chain shows the outcome, which may be no change, or when the ownership is over. */
  propose(change: ChainChange, onDecided: () => void): void {
    const { topicId, index, partitionEpoch } = this.state;
    this.proposal = { topicId, index, partitionEpoch, ...change };
    this.onDecided = onDecided;
    this.context.proposals.add(this);
  }

  update(state: PartitionState, config: TopicConfig): void {
    this.state = state;
    this.config = config;
    if (state.partitionEpoch !== this.proposal?.partitionEpoch) this.decide();
  }

  end(): void {
    this.isOver = true;
    this.decide();
  }

  info(message: string, fields: object = {}): void {
    this.context.host.logger.info({ partition: this.name, ...fields }, message);
  }

  /** For trouble that lasts, and is met again at every try. */
  complain(message: string): void {
    const { clock, logger } = this.context.host;
    if (clock.monotonicMs() - this.lastComplaintMs < COMPLAINT_INTERVAL_MS) return;
    this.lastComplaintMs = clock.monotonicMs();
    logger.error({ partition: this.name }, message);
  }

  private decide(): void {
    const { onDecided } = this;
    this.proposal = this.onDecided = undefined;
    onDecided?.();
  }
}
