import { every, type Timer } from '@lograft/host';
import {
  AddAcls,
  AddFirstUser,
  AddPartitions,
  AddTopics,
  AllocateProducerIds,
  AlterChains,
  AlterIsr,
  AlterUsers,
  AnnounceRelease,
  ANONYMOUS,
  type Authorizer,
  BookieHeartbeat,
  BrokerHeartbeat,
  ChangeOwner,
  ChangeVoter,
  CompleteSuccession,
  type ControllerApi,
  DeclareDedicatedController,
  ElectPartitionLeaders,
  type Image,
  InspectNodes,
  InspectQuorum,
  maxChangeBytes,
  ReassignPartitions,
  RegisterBookie,
  RegisterBroker,
  RemoveAcls,
  RemoveBroker,
  RemoveTopics,
  ReplaceSettings,
  SetDecommissioned,
  type Subject,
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
import type { RaftNode } from '@lograft/raft';
import { addAcls, removeAcls } from './acl-decisions.ts';
import { allocateProducerIds, declareDedicatedController, registerBroker } from './broker-decisions.ts';
import { BrokerLiveness } from './broker-liveness.ts';
import { removeBroker } from './broker-removal.ts';
import { type ControllerConfig, decided, type Decision } from './decision.ts';
import { DecisionQueue, NOT_CONTROLLER } from './decision-queue.ts';
import { commonFormat, noteRelease, raiseFormat } from './format-decisions.ts';
import {
  checkRights,
  describeChange,
  onCluster,
  onTopics,
  type Right,
  toAlterSettings,
  toCreate,
} from './forwarded.ts';
import { electLeaders, moveLeader, rebalanceLeaders } from './leader-decisions.ts';
import { registerBookie, setDecommissioned } from './ledgers/bookie-decisions.ts';
import { BookieLiveness } from './ledgers/bookie-liveness.ts';
import { alterChains } from './ledgers/chain-decisions.ts';
import { completeSuccession, wantSealed } from './ledgers/repair-decisions.ts';
import { RepairPlanner } from './ledgers/repair-planner.ts';
import type { ControllerHost } from './liveness.ts';
import { adoptDefaults, alterIsr } from './partition-decisions.ts';
import { QuorumOffice } from './quorum-office.ts';
import { reassignPartitions } from './reassignment-decisions.ts';
import { replaceSettings } from './settings-decisions.ts';
import { addPartitions, addTopics, removeTopics } from './topic-decisions.ts';
import { addFirstUser, alterUsers, checkNodeLogins } from './user-decisions.ts';

/** What exists only while this node leads Raft, and is dropped whole when it stops. */
interface Office {
  readonly decisions: DecisionQueue;
  readonly brokers: BrokerLiveness;
  readonly bookies: BookieLiveness;
  readonly repairs: RepairPlanner;
  readonly quorum: QuorumOffice;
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
    private readonly authorizer: Authorizer,
  ) {
    const alterCluster = (): Right[] => onCluster('ALTER');
    this.services = [
      this.deciding(RegisterBroker, (request) => registerBroker(image, config, request)),
      this.forwarded(RemoveBroker, alterCluster, (request) => removeBroker(image, request)),
      this.deciding(AnnounceRelease, (request) => noteRelease(image, request)),
      this.deciding(AlterIsr, (request) => alterIsr(image, config, request)),
      this.deciding(AllocateProducerIds, ({ notBelow }) => allocateProducerIds(image, notBelow)),
      this.forwarded(
        AddTopics,
        ({ topics }) => toCreate(topics),
        (request) => addTopics(image, config, request),
      ),
      this.forwarded(
        AddPartitions,
        ({ topics }) =>
          onTopics(
            image,
            'ALTER',
            topics.map(({ id }) => id),
          ),
        (request) => addPartitions(image, config, request),
      ),
      this.forwarded(
        ReplaceSettings,
        ({ changes }) => toAlterSettings(image, changes),
        (request) => replaceSettings(image, config, request),
      ),
      this.forwarded(
        RemoveTopics,
        ({ topicIds }) => onTopics(image, 'DELETE', topicIds),
        ({ topicIds }) => removeTopics(image, topicIds),
      ),
      this.forwarded(ElectPartitionLeaders, alterCluster, (request) => electLeaders(image, config, request)),
      this.forwarded(ReassignPartitions, alterCluster, (request) =>
        reassignPartitions(image, config, request),
      ),
      this.deciding(DeclareDedicatedController, ({ nodeId }) => declareDedicatedController(image, nodeId)),
      this.forwarded(AddAcls, alterCluster, (request) => addAcls(image, request)),
      // The repeat of a request that removed its sender's own right must not be refused, so having no effect needs none.
      this.forwarded(
        RemoveAcls,
        ({ ids }) => (ids.some((id) => image.acls.byId.has(id)) ? alterCluster() : []),
        ({ ids }) => removeAcls(image, ids),
      ),
      this.forwarded(
        AlterUsers,
        alterCluster,
        (request) =>
          checkNodeLogins(authorizer, config, request) ?? alterUsers(image.users, host.random, request),
      ),
      this.deciding(AddFirstUser, (request) => addFirstUser(image.users, host.random, request)),
      this.deciding(RegisterBookie, (request) => registerBookie(image.ledgers, request)),
      this.forwarded(SetDecommissioned, alterCluster, (request) => setDecommissioned(image, config, request)),
      this.deciding(AlterChains, (request) => alterChains(image, request, host.clock.wallMs())),
      this.forwarded(ChangeOwner, alterCluster, (request) => moveLeader(image, request)),
      this.forwarded(
        WantLedgersSealed,
        ({ ledgerIds }) =>
          onTopics(
            image,
            'ALTER',
            ledgerIds.flatMap((id) => image.ledgers.byId.get(id)?.topicId ?? []),
          ),
        ({ ledgerIds }) => wantSealed(image.ledgers, ledgerIds),
      ),
      this.deciding(CompleteSuccession, (request) => completeSuccession(image.ledgers, request)),
      this.answering(BrokerHeartbeat, (request, { brokers }) => brokers.onHeartbeat(request) ?? decided([])),
      this.answering(BookieHeartbeat, (request, { bookies }) => bookies.onHeartbeat(request) ?? decided([])),
      this.answering(SyncMetadata, (_request, { quorum }) => quorum.confirm()),
      this.answering(InspectNodes, (_request, { quorum }) => quorum.inspect()),
      this.answering(ChangeVoter, (request, { quorum }) => this.changeVoter(request, quorum)),
      this.answering(InspectQuorum, ({ origin }) => {
        const denial = checkRights(authorizer, origin, onCluster('DESCRIBE'));
        if (denial !== undefined) return denial;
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
    if (commonFormat(this.image, this.raft.voters) > this.image.formats.version)
      this.office?.decisions.submitOnce('raise format', () => raiseFormat(this.image, this.raft.voters));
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
      quorum: new QuorumOffice(host, raft),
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
    this.office?.quorum.close();
    this.office?.rebalancing?.cancel();
    this.office = undefined;
  }

  private changeVoter(request: RequestOf<typeof ChangeVoter>, quorum: QuorumOffice): Promise<Decision> {
    const { origin, isRemoval, nodeId } = request;
    const change = describeChange(this.image, isRemoval ? 'RemoveRaftVoter' : 'AddRaftVoter', origin, []);
    return quorum.change(
      request,
      () => checkRights(this.authorizer, origin, onCluster('ALTER')),
      () => this.host.logger.info({}, `${change}: node ${nodeId}`),
    );
  }

  /** What is asked on a client's behalf is checked in the same step in which it is decided. */
  private forwarded<A extends ControllerApi>(
    api: A,
    rightsFor: (request: RequestOf<A>) => Right[],
    decide: (request: RequestOf<A>) => Decision<ResponseInput<A>>,
  ): Service {
    const { host, image, authorizer } = this;
    return this.answering(api, async (request, { decisions }) => {
      const origin = request.origin as Subject;
      let change: string | undefined;
      const judge = (): Decision<ResponseInput<A>> => {
        const decision = checkRights(authorizer, origin, rightsFor(request)) ?? decide(request);
        if (decision.ok && decision.records.length > 0 && (authorizer.isOn || origin.principal !== ANONYMOUS))
          change = describeChange(image, api.name, origin, decision.records);
        return decision;
      };
      const outcome = await decisions.submit(judge, maxChangeBytes(this.config));
      if (outcome.ok && change !== undefined) host.logger.info({}, change);
      return outcome;
    });
  }

  /** For what a node asks on its own behalf. The type of `api` keeps out any that has an origin. */
  private deciding<A extends ControllerApi>(
    api: RequestOf<A> extends { origin: unknown } ? never : A,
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
