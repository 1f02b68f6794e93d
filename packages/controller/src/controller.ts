import { every, type Timer } from '@lograft/host';
import {
  AddFirstUser,
  AddPartitions,
  AddTopics,
  AllocateProducerIds,
  AlterChains,
  AlterIsr,
  AlterUsers,
  BookieHeartbeat,
  BrokerHeartbeat,
  ChangeOwner,
  CompleteSuccession,
  type ControllerApi,
  DeclareDedicatedController,
  ElectPartitionLeaders,
  type Image,
  InspectQuorum,
  RegisterBookie,
  RegisterBroker,
  RemoveTopics,
  ReplaceSettings,
  SetDecommissioned,
  SyncMetadata,
  WantLedgersSealed,
} from '@lograft/metadata';
import {
  defineService,
  errorFields,
  type RequestOf,
  type ResponseInput,
  type Service,
} from '@lograft/protocol';
import { NotLeaderError, type RaftNode } from '@lograft/raft';
import { allocateProducerIds, declareDedicatedController, registerBroker } from './broker-decisions.ts';
import { BrokerLiveness } from './broker-liveness.ts';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { DecisionQueue, NOT_CONTROLLER } from './decision-queue.ts';
import { electLeaders, moveLeader, rebalanceLeaders } from './leader-decisions.ts';
import { registerBookie, setDecommissioned } from './ledgers/bookie-decisions.ts';
import { BookieLiveness } from './ledgers/bookie-liveness.ts';
import { alterChains } from './ledgers/chain-decisions.ts';
import { completeSuccession, wantSealed } from './ledgers/repair-decisions.ts';
import { RepairPlanner } from './ledgers/repair-planner.ts';
import type { ControllerHost } from './liveness.ts';
import { adoptDefaults, alterIsr } from './partition-decisions.ts';
import { replaceSettings } from './settings-decisions.ts';
import { addPartitions, addTopics, removeTopics } from './topic-decisions.ts';
import { addFirstUser, alterUsers } from './user-decisions.ts';

/** What exists only while this node leads Raft, and is dropped whole when it stops. */
interface Office {
  readonly decisions: DecisionQueue;
  readonly brokers: BrokerLiveness;
  readonly bookies: BookieLiveness;
  readonly repairs: RepairPlanner;
  readonly rebalancing: Timer | undefined;
}

/** The controller role. Every voter has one, and the one on the Raft leader makes the cluster's decisions. */
export class Controller {
  readonly services: readonly Service[];
  private office: Office | undefined;
  private predecessorId: number | undefined;
  private isClosed = false;

  constructor(
    private readonly host: ControllerHost,
    private readonly raft: RaftNode,
    private readonly image: Image,
    private readonly config: ControllerConfig,
  ) {
    this.services = [
      this.deciding(RegisterBroker, (request) => registerBroker(image, config, request)),
      this.deciding(AlterIsr, (request) => alterIsr(image, config, request)),
      this.deciding(AllocateProducerIds, ({ notBelow }) => allocateProducerIds(image, notBelow)),
      this.deciding(AddTopics, (request) => addTopics(image, config, request)),
      this.deciding(AddPartitions, (request) => addPartitions(image, config, request)),
      this.deciding(ReplaceSettings, (request) => replaceSettings(image, config, request)),
      this.deciding(RemoveTopics, ({ topicIds }) => removeTopics(image, topicIds)),
      this.deciding(ElectPartitionLeaders, (request) => electLeaders(image, config, request)),
      this.deciding(DeclareDedicatedController, ({ nodeId }) => declareDedicatedController(image, nodeId)),
      this.deciding(AlterUsers, (request) => alterUsers(image.users, host.random, request)),
      this.deciding(AddFirstUser, (request) => addFirstUser(image.users, host.random, request)),
      this.deciding(RegisterBookie, (request) => registerBookie(image.ledgers, request)),
      this.deciding(SetDecommissioned, (request) => setDecommissioned(image, config, request)),
      this.deciding(AlterChains, (request) => alterChains(image, request, host.clock.wallMs())),
      this.deciding(ChangeOwner, (request) => moveLeader(image, request)),
      this.deciding(WantLedgersSealed, ({ ledgerIds }) => wantSealed(image.ledgers, ledgerIds)),
      this.deciding(CompleteSuccession, (request) => completeSuccession(image.ledgers, request)),
      this.answering(BrokerHeartbeat, (request, { brokers }) => brokers.onHeartbeat(request) ?? decided([])),
      this.answering(BookieHeartbeat, (request, { bookies }) => bookies.onHeartbeat(request) ?? decided([])),
      this.answering(SyncMetadata, () => this.confirmOffice()),
      this.answering(InspectQuorum, () => {
        const reply = raft.describe();
        return reply === undefined ? NOT_CONTROLLER : { ok: true, records: [], reply };
      }),
    ];
  }

  /** Call after each change of Raft's status or of the image. */
  onChange(): void {
    if (this.office?.decisions.isInOffice === false) this.leaveOffice();
    this.office?.brokers.onMetadataChange();
    this.office?.bookies.onMetadataChange();
    if (this.office === undefined && this.raft.isActiveLeader && !this.isClosed) this.takeOffice();
    const leaderId = this.raft.leader?.nodeId;
    if (leaderId !== undefined && leaderId !== this.config.nodeId) this.predecessorId = leaderId;
  }

  close(): void {
    this.isClosed = true;
    this.leaveOffice();
  }

  private takeOffice(): void {
    const { host, raft, image, config } = this;
    host.logger.info({ term: raft.term }, 'This node is now the controller');
    const decisions = new DecisionQueue(host, raft, image);
    const rebalance = (): void => decisions.submitOnce('rebalance', () => rebalanceLeaders(image));
    const intervalMs = config.leaderRebalanceIntervalMs;
    this.office = {
      decisions,
      brokers: new BrokerLiveness(host, image, config, decisions),
      bookies: new BookieLiveness(host, image, config, decisions),
      repairs: new RepairPlanner(host, image.ledgers, config.bookieRepairGraceMs, decisions),
      rebalancing: intervalMs === undefined ? undefined : every(host.clock, intervalMs, rebalance),
    };
    for (const liveness of [this.office.brokers, this.office.bookies]) {
      liveness.onMetadataChange();
      if (this.predecessorId !== undefined) liveness.suspect(this.predecessorId);
    }
    this.predecessorId = undefined;
    decisions.submitOnce('adopt defaults', () => adoptDefaults(image, config));
  }

  private leaveOffice(): void {
    this.office?.brokers.close();
    this.office?.bookies.close();
    this.office?.repairs.close();
    this.office?.rebalancing?.cancel();
    this.office = undefined;
  }

  private async confirmOffice(): Promise<Decision> {
    try {
      await this.raft.confirmLeadership();
      return decided([]);
    } catch (error) {
      if (error instanceof NotLeaderError) return NOT_CONTROLLER;
      throw error;
    }
  }

  private deciding<A extends ControllerApi>(
    api: A,
    decide: (request: RequestOf<A>) => Decision<ResponseInput<A>>,
  ): Service {
    return this.answering(api, (request, { decisions }) => decisions.submit(() => decide(request)));
  }

  private answering<A extends ControllerApi>(
    api: A,
    answer: (
      request: RequestOf<A>,
      office: Office,
    ) => Decision<ResponseInput<A>> | Promise<Decision<ResponseInput<A>>>,
  ): Service {
    return defineService(api, async (request) => {
      const outcome = this.office === undefined ? NOT_CONTROLLER : await answer(request, this.office);
      const reply = outcome.ok ? outcome.reply : {};
      return {
        ...reply,
        ...errorFields(outcome),
        metadataIndex: this.raft.appliedIndex,
      } as unknown as ResponseInput<A>;
    });
  }
}
