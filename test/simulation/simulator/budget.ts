// Keeps the faults of a run within what the cluster promises to survive.
//
// Fewer brokers than min.insync.replicas may have lost data at a time, and each counts until it is back in every
// ISR with no damaged file. Under flush.messages=1 a power cut loses nothing that counts. A minority of the voters
// may have lost their Raft logs, and each counts until a committed change of voters has put its new disk in place.
import { METADATA_TOPIC } from '@lograft/protocol';
import type { ClusterNode, Run } from '../cluster-node.ts';
import type { Observer } from './observer.ts';
import type { Plan } from './plan.ts';

export type Loss = 'unsynced writes' | 'partition data' | 'raft log' | 'whole disk';

export class Budget {
  /** Each with the run that the loss struck, if it is one that has to end. */
  private readonly brokers = new Map<ClusterNode, Run | undefined>();
  private readonly voters = new Set<ClusterNode>();
  /** Nodes whose loss has been granted and is yet to come. */
  readonly doomed = new Set<ClusterNode>();

  constructor(
    private readonly plan: Plan,
    private readonly observer: Observer,
  ) {}

  /** Says whether all these nodes may suffer the loss, and if so counts it. */
  spend(loss: Loss, nodes: readonly ClusterNode[]): boolean {
    const { plan } = this;
    for (const node of this.brokers.keys()) if (this.holdsItsPartitions(node)) this.brokers.delete(node);
    for (const node of this.voters) if (this.hasItsVote(node)) this.voters.delete(node);

    const costsData = loss === 'unsynced writes' ? !plan.isFlushed : loss !== 'raft log';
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

    for (const node of brokers) this.brokers.set(node, loss === 'partition data' ? undefined : node.run);
    for (const node of voters) this.voters.add(node);
    return true;
  }

  private holdsItsPartitions(node: ClusterNode): boolean {
    const { id, run } = node;
    if (run === undefined || run === this.brokers.get(node) || this.doomed.has(node)) return false;
    return this.observer.partitions.every(({ name, state, copies, isDeleted }) => {
      if (isDeleted || !state.replicas.includes(id)) return true;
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
