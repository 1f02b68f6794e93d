import type { Logger } from '@lograft/host';
import { encodeRecords, type Image, type MetadataRecord, NO_LEADER } from '@lograft/metadata';
import { refusal } from '@lograft/protocol';
import { NotLeaderError, type RaftNode } from '@lograft/raft';
import type { Decision } from './decision.ts';

const MAX_WAITING_DECISIONS = 10_000;

export const NOT_CONTROLLER = refusal('NOT_CONTROLLER', 'This node is not the controller.');

/**
 * Commits the decisions of one Raft term, one at a time. Each is made only when the one before has been
 * applied, so it sees the whole of the state that it changes and nothing ever needs rolling back.
 */
export class DecisionQueue {
  private readonly term: number;
  private last: Promise<unknown> = Promise.resolve();
  private waitingCount = 0;

  constructor(
    private readonly raft: RaftNode,
    private readonly image: Image,
    private readonly logger: Logger,
  ) {
    this.term = raft.term;
  }

  get isInOffice(): boolean {
    return this.raft.isActiveLeader && this.raft.term === this.term;
  }

  /** NOT_CONTROLLER leaves it unknown whether the decision was committed. */
  submit<Reply>(decide: () => Decision<Reply>): Promise<Decision<Reply>> {
    if (this.waitingCount >= MAX_WAITING_DECISIONS) return Promise.resolve(NOT_CONTROLLER);
    this.waitingCount += 1;
    const result = this.last.then(() => this.commit(decide)).finally(() => (this.waitingCount -= 1));
    this.last = result;
    return result;
  }

  private async commit<Reply>(decide: () => Decision<Reply>): Promise<Decision<Reply>> {
    if (!this.isInOffice) return NOT_CONTROLLER;
    const decision = decide();
    if (!decision.ok || decision.records.length === 0) return decision;
    const warnings = decision.records.flatMap((record) => this.warningFor(record) ?? []);
    try {
      await this.raft.propose(encodeRecords(decision.records));
    } catch (error) {
      if (error instanceof NotLeaderError) return NOT_CONTROLLER;
      throw error;
    }
    for (const warning of warnings) this.logger.warn({}, warning);
    return decision;
  }

  /** An election of a replica that is not known to be complete must never be silent. */
  private warningFor({ kind, value }: MetadataRecord): string | undefined {
    if (kind !== 'partition' || value.leader === NO_LEADER) return undefined;
    const topic = this.image.topics.get(value.topicId);
    const before = topic?.partitions[value.index];
    if (topic === undefined || before === undefined) return undefined;
    if (before.isr.includes(value.leader) || before.eligible.includes(value.leader)) return undefined;
    const risk =
      before.eligible.length === 0 && before.lastKnownEligible.includes(value.leader)
        ? 'after every in-sync replica crashed: records that none of them had synced are lost if the power failed'
        : 'by an unclean election: the records that it lacks are lost';
    return `Broker ${value.leader} leads ${topic.name}-${value.index} ${risk}`;
  }
}
