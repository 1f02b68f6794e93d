import type { Host } from '@lograft/host';
import {
  changeTooLarge,
  Election,
  encodeRecords,
  type Image,
  type MetadataRecord,
  NO_LEADER,
} from '@lograft/metadata';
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
  private readonly queuedNames = new Set<string>();

  constructor(
    private readonly host: Pick<Host, 'logger' | 'fail'>,
    private readonly raft: RaftNode,
    private readonly image: Image,
  ) {
    this.term = raft.term;
  }

  get isInOffice(): boolean {
    return this.raft.isActiveLeader && this.raft.term === this.term;
  }

  /** NOT_CONTROLLER leaves it unknown whether the decision was committed. */
  submit<Reply>(decide: () => Decision<Reply>, maxBytes = Infinity): Promise<Decision<Reply>> {
    if (this.waitingCount >= MAX_WAITING_DECISIONS) return Promise.resolve(NOT_CONTROLLER);
    this.waitingCount += 1;
    const result = this.last
      .then(() => this.commit(decide, maxBytes))
      .finally(() => (this.waitingCount -= 1));
    this.last = result;
    return result;
  }

  /** For decisions that are prompted again and again, so that a slow disk does not pile up repeats. */
  submitOnce(name: string, decide: () => Decision): void {
    if (this.queuedNames.has(name)) return;
    this.queuedNames.add(name);
    this.submit(decide).then(() => this.queuedNames.delete(name), this.host.fail);
  }

  private async commit<Reply>(decide: () => Decision<Reply>, maxBytes: number): Promise<Decision<Reply>> {
    if (!this.isInOffice) return NOT_CONTROLLER;
    const decision = decide();
    if (!decision.ok || decision.records.length === 0) return decision;
    const entry = encodeRecords(decision.records);
    if (entry.length > maxBytes) return changeTooLarge(maxBytes);
    const warnings = decision.records.flatMap((record) => this.warningFor(record) ?? []);
    try {
      await this.raft.propose(entry);
    } catch (error) {
      if (error instanceof NotLeaderError) return NOT_CONTROLLER;
      throw error;
    }
    for (const warning of warnings) this.host.logger.warn({}, warning);
    return decision;
  }

  /** The new leader names the offsets at stake, but it might die before it can. */
  private warningFor({ kind, value }: MetadataRecord): string | undefined {
    if (kind !== 'partition' || value.election === Election.CLEAN) return undefined;
    const topic = this.image.topics.get(value.topicId);
    const before = topic?.partitions[value.index];
    if (topic === undefined || before === undefined) return undefined;
    if ([NO_LEADER, ...before.isr, ...before.eligible].includes(value.leader)) return undefined;
    const manner =
      value.election === Election.UNCLEAN
        ? 'by an unclean election'
        : 'as the longest log after every in-sync replica crashed';
    return `Broker ${value.leader} leads ${topic.name}-${value.index} ${manner}: any records that it lacks are lost`;
  }
}
