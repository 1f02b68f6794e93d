import { World } from '@lograft/faults';
import { randomUuid } from '@lograft/host';
import { encodeRecords, Image, type Registration } from '@lograft/metadata';
import { errorName } from '@lograft/protocol';
import { registerBroker, setFenced } from './broker-decisions.ts';
import type { ControllerConfig, Decision } from './decision.ts';
import { addTopics } from './topic-decisions.ts';

export const origin = { principal: 'User:test', listenerName: 'PLAINTEXT' };

/** An image that decisions are applied to at once, with no Raft between. Its brokers start live. */
export class DecidedCluster {
  readonly image = new Image();
  readonly config: ControllerConfig;
  private readonly random = new World(1).random;

  constructor(brokerIds = [1, 2, 3], config: Partial<ControllerConfig> = {}) {
    this.config = {
      nodeId: 1,
      voters: [],
      bookieRepairGraceMs: 30_000,
      settings: new Map(),
      minInsyncReplicas: undefined,
      maxPartitionsPerCluster: 100,
      maxRequestBytes: 1_000_000,
      brokerSessionTimeoutMs: 3000,
      leaderRebalanceIntervalMs: undefined,
      ...config,
    };
    for (const id of brokerIds) {
      this.commit(registerBroker(this.image, this.config, this.registration(id)));
      this.unfence(id);
    }
  }

  newId() {
    return randomUuid(this.random);
  }

  epochOf(id: number) {
    return this.image.brokers.get(id)?.epoch ?? -1;
  }

  /** What a new run of the broker sends, by default from the same directory and after a crash. */
  registration(id: number, changes: Partial<Registration> = {}) {
    const address = { host: `node${id}`, port: 9092 };
    const registration = {
      id,
      incarnationId: this.newId(),
      directoryId: this.image.brokers.get(id)?.directoryId ?? this.newId(),
      rack: null,
      listeners: [{ name: 'PLAINTEXT', ...address }],
      peerEndpoint: address,
      diskIgnoresCase: false,
      ...changes,
    };
    return { registration, previousEpoch: this.epochOf(id), cleanShutdownEpoch: -1 };
  }

  commit<Reply>(decision: Decision<Reply>): Reply {
    if (!decision.ok) throw new Error(`${decision.error}: ${decision.message}`);
    this.image.apply(encodeRecords(decision.records));
    return decision.reply;
  }

  fence(...ids: number[]) {
    for (const id of ids) this.setFenced(id, true);
  }

  unfence(...ids: number[]) {
    for (const id of ids) this.setFenced(id, false);
  }

  crashAndRegister(id: number) {
    this.commit(registerBroker(this.image, this.config, this.registration(id)));
  }

  placed(name: string, assignment = [[1, 2, 3]], settings: Record<string, string> = {}) {
    const list = Object.entries(settings).map(([key, value]) => ({ name: key, value }));
    return {
      id: this.newId(),
      name,
      assignment,
      settings: list,
      isLedger: settings['storage.mode'] === 'ledger',
    };
  }

  /** Gives the name of each topic's error. */
  add(...topics: ReturnType<DecidedCluster['placed']>[]) {
    return errorsIn(this.commit(addTopics(this.image, this.config, { origin, validateOnly: false, topics })));
  }

  state(name: string, index = 0) {
    return this.image.topicNamed(name)!.partitions[index]!;
  }

  private setFenced(id: number, isFenced: boolean) {
    this.commit(setFenced(this.image, this.config, { id, epoch: this.epochOf(id), isFenced }));
  }
}

/** Brokers 1 to 3, and a topic `orders` of one partition on all of them. */
export function withOrders(settings: Record<string, string> = {}) {
  const cluster = new DecidedCluster();
  cluster.add(cluster.placed('orders', [[1, 2, 3]], settings));
  return { cluster, image: cluster.image, config: cluster.config, orders: () => cluster.state('orders') };
}

export function errorsIn({ outcomes }: { outcomes: { errorCode: number }[] }) {
  return outcomes.map(({ errorCode }) => errorName(errorCode));
}
