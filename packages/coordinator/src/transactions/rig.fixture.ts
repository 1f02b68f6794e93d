// One transaction coordinator on a simulated clock, whose markers go where a test can see and hold them.
import { type MarkerWrite, NOT_LEADER, Watermark } from '@lograft/partition';
import { DAY_MS, Rig } from '../rig.fixture.ts';
import { MemoryLog } from '../runtime/memory-log.fixture.ts';
import {
  TransactionCoordinator,
  type TransactionalProducer,
  TRANSACTIONS_TOPIC,
} from './transaction-coordinator.ts';
import type { TransactionSettings } from './transaction-settings.ts';

export const ID = 'biller';
export const TIMEOUT_MS = 10_000;
export const ORDERS = [{ topic: 'orders', index: 0 }];

const SETTINGS: TransactionSettings = {
  maxIds: 100,
  maxTimeoutMs: 900_000,
  timeoutCheckIntervalMs: 1000,
  idExpirationMs: 7 * DAY_MS,
  idExpirationCheckIntervalMs: 3_600_000,
  verifiesPartitions: true,
  topicPartitions: 1,
  topicReplicationFactor: 3,
  topicMinInsyncReplicas: undefined,
  topicSegmentBytes: 1e8,
};

export class TransactionRig extends Rig {
  readonly stateLog = new MemoryLog();
  readonly markers: MarkerWrite[] = [];
  /** While it is set, markers stay on their way, and what would announce each arrival gathers here. */
  held: (() => void)[] | undefined;
  hasController = true;
  transactions: TransactionCoordinator;
  private idsAtHand: bigint[] = [];
  private nextId = 100n;

  constructor(private readonly changes: Partial<TransactionSettings> = {}) {
    super();
    this.createTopic(TRANSACTIONS_TOPIC);
    this.transactions = this.open();
  }

  /** Another coordinator, with the same log and no producer ids at hand. */
  restart() {
    this.transactions.close();
    this.stateLog.highWatermark.close(NOT_LEADER);
    this.stateLog.highWatermark = new Watermark(this.stateLog.endOffset);
    this.idsAtHand = [];
    this.transactions = this.open();
    return this.advance(10);
  }

  async init(transactionalId = ID, timeoutMs = TIMEOUT_MS): Promise<TransactionalProducer> {
    const outcome = await this.run(this.transactions.initProducer(transactionalId, undefined, timeoutMs));
    if ('ok' in outcome) throw new Error(outcome.error);
    return { transactionalId, producerId: outcome.producerId, producerEpoch: outcome.producerEpoch };
  }

  async begin(transactionalId = ID, timeoutMs = TIMEOUT_MS) {
    const producer = await this.init(transactionalId, timeoutMs);
    await this.run(this.transactions.addPartitions(producer, ORDERS));
    return producer;
  }

  async stateOf(id = ID) {
    const outcome = await this.run(this.transactions.describe(id));
    return 'ok' in outcome ? outcome.error : outcome.state;
  }

  private open() {
    const coordinator = new TransactionCoordinator(
      this.host,
      {
        nodeId: 1,
        image: this.image,
        partitions: { led: () => this.stateLog.lead(0) },
        producerIds: {
          take: () => this.idsAtHand.shift(),
          refill: async () => this.hasController && this.idsAtHand.push(this.nextId++) > 0,
        },
        markers: {
          deliver: (marker, _, delivery) => {
            this.markers.push(marker);
            const arrive = () => delivery.isWanted() && delivery.onDone();
            if (this.held) this.held.push(arrive);
            else this.host.clock.after(1, arrive);
          },
        },
      },
      { ...SETTINGS, ...this.changes },
    );
    coordinator.start();
    return coordinator;
  }
}
