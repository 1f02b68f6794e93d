import { World } from '@lograft/faults';
import { type ChainChange, memberOf } from '@lograft/metadata';
import { DecidedCluster, origin } from '../cluster.fixture.ts';
import { registerBookie, reviseBookie, setDecommissioned } from './bookie-decisions.ts';
import { alterChains } from './chain-decisions.ts';
import { planRepairs } from './repair-decisions.ts';

export const LEDGER = { 'storage.mode': 'ledger' };

export const summary = (entryCount: number, endOffset: number, sizeBytes = 100) => ({
  entryCount,
  endOffset,
  sizeBytes,
  maxTimestamp: 1,
  snapshotEntry: entryCount === 0 ? -1 : 0,
});

/** Brokers 1 to 3, live bookies, and a ledger topic `orders` of one partition that broker 1 owns. */
export class LedgerCluster extends DecidedCluster {
  readonly ledgers = this.image.ledgers;
  readonly dice = new World(2).random;

  constructor(bookieIds = [11, 12, 13, 14], settings: Record<string, string> = {}) {
    super();
    for (const id of bookieIds) this.startBookie(id);
    this.add(this.placed('orders', [[1]], { ...LEDGER, ...settings }));
  }

  /** What a new run of the bookie sends, by default with the same store. */
  bookieRegistration(id: number, storeId = this.ledgers.bookies.get(id)?.storeId ?? this.newId()) {
    const endpoint = { host: `node${id}`, port: 3181 };
    const registration = { id, incarnationId: this.newId(), storeId, rack: null, endpoint };
    return { registration, previousEpoch: this.ledgers.bookies.get(id)?.epoch ?? -1 };
  }

  startBookie(id: number, storeId?: string) {
    this.commit(registerBookie(this.ledgers, this.bookieRegistration(id, storeId)));
    this.see(id, { isLive: true, space: { isReadOnly: false, freeBytes: 1e9 } });
  }

  wipe(id: number) {
    this.see(id, { isLive: false });
    this.startBookie(id, this.newId());
  }

  see(id: number, seen: Omit<Parameters<typeof reviseBookie>[1], 'id' | 'epoch'>) {
    this.commit(reviseBookie(this.ledgers, { id, epoch: this.bookie(id).epoch, ...seen }));
  }

  bookie(id: number) {
    return this.ledgers.bookies.get(id)!;
  }

  members(...ids: number[]) {
    return ids.map((id) => memberOf(this.bookie(id)));
  }

  decommission(bookieId: number, isDecommissioned = true) {
    return setDecommissioned(this.image, this.config, {
      origin,
      bookieId,
      isDecommissioned,
      validateOnly: false,
    });
  }

  proposal(change: ChainChange, topic = 'orders') {
    const { topicId, index, partitionEpoch } = this.state(topic);
    const nothing = { fragment: null, seal: null, open: null, trim: null, renew: false };
    return { topicId, index, partitionEpoch, ...nothing, ...change };
  }

  /** As the owner of `orders`. */
  propose(change: ChainChange) {
    const request = { brokerId: this.state('orders').leader, proposals: [this.proposal(change)] };
    this.commit(alterChains(this.image, request, 5000));
  }

  opening(...ids: number[]) {
    return { ensembleSize: ids.length, writeQuorum: 2, ackQuorum: 2, ensemble: this.members(...ids) };
  }

  /** Adds a sealed ledger of ten entries and ten offsets. */
  write(...ids: number[]) {
    this.propose({ open: this.opening(...ids) });
    this.propose({ seal: { summary: summary(10, this.tail.baseOffset + 10), fragments: [] } });
  }

  /** Gives how many ledgers it changed. */
  plan({ overdue = [] as number[], isOld = true } = {}) {
    const { ledgers, dice: random } = this;
    const decision = planRepairs({ ledgers, random, overdueIds: new Set(overdue), isOld: () => isOld });
    this.commit(decision);
    return decision.ok ? decision.records.length : 0;
  }

  get chain() {
    return this.ledgers.chain(this.state('orders').topicId, 0);
  }

  get tail() {
    return this.chain.ledgers.at(-1)!;
  }

  /** The tail's fragments, each as its first entry and then its bookies. */
  get layout() {
    return this.tail.fragments.map(({ firstEntry, ensemble }) => [
      firstEntry,
      ...ensemble.map(({ bookieId }) => bookieId),
    ]);
  }
}
