// Keeps the faults of a run within what the cluster promises to survive.
//
// Fewer brokers than min.insync.replicas may have lost data at a time, and each counts until it is back in every
// ISR with no damaged file. Under flush.messages=1 a power cut loses nothing that counts. A minority of the voters
// may have lost their Raft logs, and each counts until a committed change of voters has put its new disk in place.
// Fewer bookies than the ack quorum may have lost data, and each counts until it has every entry that it should.
import { METADATA_TOPIC } from '@lograft/protocol';
import type { ClusterNode, Run } from '../cluster-node.ts';
import { missingFrom } from './ledgers/ledger-health.ts';
import { namedBy } from './ledgers/ledger-record.ts';
import type { Observer } from './observer.ts';
import type { Plan } from './plan.ts';

export type Loss = 'unsynced writes' | 'partition data' | 'bookie data' | 'raft log' | 'whole disk';

export class Budget {
  /** Each with the run that the loss struck, if it is one that has to end. */
  private readonly brokers = new Map<ClusterNode, Run | undefined>();
  private readonly voters = new Set<ClusterNode>();
  /** Each with the run that the loss struck. */
  private readonly bookies = new Map<ClusterNode, Run | undefined>();
  /** Nodes whose loss has been granted and is yet to come. */
  readonly doomed = new Set<ClusterNode>();
  /** Set once a run beyond the promises has taken data from an ack quorum of bookies. */
  isOverdrawn = false;

  constructor(
    private readonly plan: Plan,
    private readonly observer: Observer,
  ) {}

  /** Says whether all these nodes may suffer the loss, and if so counts it. */
  spend(loss: Loss, nodes: readonly ClusterNode[]): boolean {
    const { plan } = this;
    for (const node of this.brokers.keys()) if (this.holdsItsPartitions(node)) this.brokers.delete(node);
    for (const node of this.voters) if (this.hasItsVote(node)) this.voters.delete(node);
    for (const node of this.bookies.keys()) if (this.holdsItsEntries(node)) this.bookies.delete(node);

    const costsData =
      this.hasReplicas &&
      (loss === 'unsynced writes' ? !plan.isFlushed : loss === 'partition data' || loss === 'whole disk');
    const costsEntries = loss === 'bookie data' || loss === 'whole disk';
    const bookies = nodes.filter(({ isBookie }) => costsEntries && isBookie);
    const costsVote = loss === 'raft log' || loss === 'whole disk';
    const brokers = nodes.filter(({ config }) => costsData && config.isBroker);
    const voters = nodes.filter(({ config }) => costsVote && config.isController);
    // Where copies may be lost, a damaged one may become the last, and then not even progress is promised.
    if (loss === 'partition data' && plan.stakes !== 'no loss') return false;
    const isUnlimited = plan.stakes === 'faults beyond the promises';
    const brokerCount = new Set([...this.brokers.keys(), ...brokers]).size;
    if (brokers.length > 0 && brokerCount >= plan.minInsyncReplicas && !isUnlimited) return false;
    if (
      voters.length > 0 &&
      2 * new Set([...this.voters, ...voters]).size >= this.observer.cluster.voters.length
    )
      return false;

    if (bookies.length > 0 && new Set([...this.bookies.keys(), ...bookies]).size >= plan.ledgers!.ackQuorum) {
      if (!isUnlimited) return false;
      this.isOverdrawn = true;
    }

    for (const node of bookies) {
      this.bookies.set(node, node.run);
      this.observer.ledgers.noteHarm(node);
    }
    for (const node of brokers) this.brokers.set(node, loss === 'partition data' ? undefined : node.run);
    for (const node of voters) this.voters.add(node);
    return true;
  }

  /** Where every topic is stored in ledgers, a broker has nothing to lose. */
  private get hasReplicas(): boolean {
    const { topics, cleanedTopic, scratchTopic, group, transactions } = this.plan;
    const all = topics.concat(cleanedTopic ?? [], scratchTopic ?? []);
    return (group ?? transactions) !== undefined || all.some(({ isLedger }) => !isLedger);
  }

  private holdsItsEntries(node: ClusterNode): boolean {
    if (!node.isReady || node.run === this.bookies.get(node)) return false;
    const { ledgers } = this.observer;
    const namesLostStore = ledgers.live.some(({ state }) =>
      namedBy(state).some(
        ({ bookieId, storeId }) => bookieId === node.id && storeId !== ledgers.storeIdOf(node),
      ),
    );
    const isDamaged =
      node.isDamaged('bookie-journal', '.journal') ||
      node.isDamaged('bookie-ledgers', '.entries') ||
      node.isDamaged('bookie-ledgers', '.index');
    return !namesLostStore && !isDamaged && missingFrom(this.observer, node) === undefined;
  }

  private holdsItsPartitions(node: ClusterNode): boolean {
    const { id, run } = node;
    if (run === undefined || run === this.brokers.get(node) || this.doomed.has(node)) return false;
    return this.observer.partitions.every(({ name, state, copies, isDeleted, isLedger }) => {
      if (isDeleted || isLedger || !state.replicas.includes(id)) return true;
      return state.isr.includes(id) && copies.get(id)?.run === run && !node.isDamaged(name, '.log');
    });
  }

  private hasItsVote(node: ClusterNode): boolean {
    const log = this.observer.cluster.controller?.raft?.log;
    const directoryId = node.raft?.['settings'].self.directoryId;
    if (!log?.areVotersCommitted || this.doomed.has(node) || node.isDamaged(METADATA_TOPIC, 'raft.log'))
      return false;
    return log.voters.some((voter) => voter.directoryId === directoryId);
  }
}
