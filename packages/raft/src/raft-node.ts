// A node's place in a cluster: it founds or finds one, decides whose messages count, and lets the driver run.
import { formatEndpoint, OperatorError, parseEndpoint } from '@lograft/host';
import { defineService, ProtocolError, type Service } from '@lograft/protocol';
import { AddressBook } from './address-book.ts';
import {
  type Answer,
  bodyOf,
  Discover,
  type Envelope,
  type Introduction,
  type MessageApi,
  messageApis,
  NO_LEADER,
} from './apis.ts';
import {
  type NodeAddress,
  NotLeaderError,
  type QuorumStatus,
  type RaftHost,
  type RaftOptions,
} from './contract.ts';
import { type Identity, isAmong, isSame, isVacant, keyOf, type Member } from './core/member.ts';
import { type Body, isFromFollower } from './core/messages.ts';
import { Driver } from './driver.ts';
import { adopt, found, type Founding, rivalCluster } from './founding.ts';
import { LogFile, type Stored } from './log-file.ts';
import { Peers } from './peers.ts';
import { describeQuorum } from './quorum-status.ts';
import { Survey } from './survey.ts';

const MAX_STRANGERS_LOGGED = 100;
const MAX_NAME_LENGTH = 255;

export class RaftNode {
  /** To be mounted on the listener at `options.endpoint`, which must also answer ApiVersions. */
  readonly services: readonly Service[];
  private readonly self: Member;
  private readonly addresses: AddressBook;
  private readonly peers: Peers;
  private readonly survey: Survey;
  private readonly loggedStrangers = new Set<string>();
  /** Undefined until the directory belongs to a cluster. */
  private driver: Driver | undefined;
  private joining: Promise<void> | undefined;
  private closing: Promise<void> | undefined;
  private isRunning = false;

  /** Loads the log and restores the state machine from the snapshot. Nothing is sent before `start`. */
  static async open(host: RaftHost, options: RaftOptions): Promise<RaftNode> {
    const node = new RaftNode(host, options);
    const stored = await LogFile.open(host, options.directory, options.spareBytes);
    try {
      node.driver = stored && node.drive(stored);
    } catch (error) {
      await stored?.file.close();
      throw error;
    }
    return node;
  }

  private constructor(
    private readonly host: RaftHost,
    private readonly options: RaftOptions,
  ) {
    this.self = { nodeId: options.nodeId, directoryId: options.directoryId, endpoint: options.endpoint };
    this.addresses = new AddressBook(options, () => ({
      founders: this.driver?.founding.founders ?? [],
      seats: this.driver?.core.log.seats ?? [],
    }));
    this.peers = new Peers(host, options, this.addresses);
    this.survey = new Survey(host, options, this.peers, {
      introduce: () => this.introduce(),
      onAnswer: (answer, isNews) => this.onAnswer(answer, isNews),
    });
    this.services = [
      defineService(Discover, (request) => this.onDiscover(request)),
      ...Object.entries<MessageApi>(messageApis).map(([kind, api]) =>
        defineService(api, (request) => {
          this.onMessage(request, bodyOf(kind, request));
          return {};
        }),
      ),
    ];
  }

  get clusterId(): string | undefined {
    return this.driver?.founding.clusterId;
  }

  get term(): number {
    return this.driver?.core.term ?? 0;
  }

  get leader(): NodeAddress | undefined {
    const leader = this.isRunning ? this.driver?.core.leader : undefined;
    return leader && { nodeId: leader.nodeId, endpoint: this.addresses.locate(leader) };
  }

  /** As the log has them, whatever the settings say. */
  get voters(): readonly Member[] {
    return this.driver?.core.log.voters ?? [];
  }

  /** It leads, has applied an entry of its own term, and is not handing over. */
  get isActiveLeader(): boolean {
    return this.isRunning && this.driver?.core.leadership?.isActive === true;
  }

  /** Counts Raft's own entries too. */
  get appliedIndex(): number {
    return this.driver?.core.log.appliedIndex ?? 0;
  }

  /** Whether a controller listener is at the address, if this node knows. */
  isControllerAt(address: string): boolean | undefined {
    const { leader } = this;
    return (leader && formatEndpoint(leader.endpoint) === address) || this.addresses.isControllerAt(address);
  }

  /** Call once the services are listening. */
  start(): void {
    if (this.isRunning || this.closing !== undefined) return;
    this.isRunning = true;
    this.survey.search();
    if (this.driver === undefined) this.join(this.foundIfDue());
    else this.driver.start();
  }

  /** Resolves once the entry is committed and applied here. After a NotLeaderError its fate is unknown. */
  propose(entry: Buffer): Promise<void> {
    return this.driver?.propose(entry) ?? Promise.reject(new NotLeaderError());
  }

  /**
   * Like `propose`, for a learner. It fails with NotLeaderError too while another change is uncommitted. Whether
   * enough of the new voters are up is for the caller to judge.
   */
  addVoter(learner: Identity): Promise<void> {
    return (
      this.driver?.changeVoters((office) => office.addVoter(learner)) ?? Promise.reject(new NotLeaderError())
    );
  }

  /** The same. The leader cannot be removed: it must hand over first. */
  removeVoter(voter: Identity): Promise<void> {
    return (
      this.driver?.changeVoters((office) => office.removeVoter(voter)) ?? Promise.reject(new NotLeaderError())
    );
  }

  /** Once this resolves, the state machine holds everything that was committed before the call. */
  confirmLeadership(): Promise<void> {
    return this.driver?.confirmLeadership() ?? Promise.reject(new NotLeaderError());
  }

  /** Undefined unless this node leads. Times are as fine as a tenth of the election timeout. */
  describe(): QuorumStatus | undefined {
    if (!this.isRunning || this.driver === undefined) return undefined;
    const { core, tickMs } = this.driver;
    return describeQuorum(core, this.self, this.addresses, { nowMs: this.host.clock.wallMs(), tickMs });
  }

  /** If this node leads, passes the lead to the best live voter. Takes at most one election timeout. */
  async handOver(): Promise<void> {
    await this.driver?.handOver();
  }

  close(): Promise<void> {
    this.isRunning = false;
    this.survey.stop();
    this.closing ??= Promise.all([this.peers.close(), this.driver?.close(), this.joining]).then(() => {});
    return this.closing;
  }

  private drive(stored: Stored): Driver {
    const owner = {
      self: this.self,
      mayAdmit: (learner: Identity) => {
        const answer = this.survey.answerOf(learner.nodeId);
        return answer !== undefined && answer.mayVote && isSame(answer.member, learner);
      },
      onChange: () => this.onChange(),
    };
    return new Driver(this.host, this.options, this.peers, owner, stored);
  }

  private onChange(): void {
    // A stray directory that is the only voter of its own cluster finds a leader in itself, so it asks on.
    const voterCount = Math.max(this.voters.length, this.driver?.founding.founders.length ?? 0);
    const isOutnumbered = voterCount * 2 <= this.options.voters.length;
    if (this.leader === undefined || isOutnumbered) this.survey.search();
    else this.survey.stop();
    this.options.onChange();
  }

  private introduce(): Introduction {
    return { member: this.self, mayVote: this.options.mayVote, clusterId: this.clusterId ?? null };
  }

  private foundIfDue(): Founding | undefined {
    return found(this.host.random, this.options, (endpoint) => this.survey.answerAt(endpoint));
  }

  private join(founding: Founding | undefined): void {
    if (founding === undefined || this.joining !== undefined) return;
    this.joining = LogFile.create(this.host, this.options.directory, founding, this.options.spareBytes)
      .then(async (stored) => {
        if (!this.isRunning) return stored.file.close();
        this.host.logger.info({ clusterId: founding.clusterId }, 'Joined the cluster');
        this.driver = this.drive(stored);
        this.survey.announce();
        this.driver.start();
      })
      .catch(this.host.fail);
  }

  private onAnswer(answer: Answer, isNews: boolean): void {
    const { driver, survey } = this;
    if (!this.isRunning) return;
    if (driver === undefined || answer.clusterId === this.clusterId)
      this.options.formats.check(answer.formatVersion);
    if (driver === undefined) return this.join(adopt(this.self, answer) ?? this.foundIfDue());
    const { clusterId } = driver.founding;
    if (answer.clusterId === clusterId) {
      if (isNews) driver.hurry();
      return;
    }
    const { witnesses } = this.addresses;
    const answers = witnesses.flatMap((endpoint) => survey.answerAt(endpoint) ?? []);
    const rivalId = rivalCluster(clusterId, answers, witnesses.length);
    if (rivalId === undefined) return;
    survey.stop();
    this.host.fail(
      new OperatorError(
        `The directory ${this.options.directory} belongs to cluster ${clusterId}, but this node's controllers are in cluster ${rivalId}.`,
      ),
    );
  }

  private async onDiscover({ member, mayVote, clusterId }: Introduction): Promise<Answer | undefined> {
    if (!isPlausible(member)) throw new ProtocolError('a Raft peer gave an impossible id or address');
    // Midway through joining, "no cluster" would be false, and the cluster's id would be a promise not yet kept.
    if (this.joining !== undefined) await this.joining;
    const { driver, leader } = this;
    if (this.closing !== undefined) return undefined;
    this.addresses.noteIntroduction(member.endpoint, mayVote);
    if (driver === undefined) this.survey.pledgeBlank(member);
    else if (clusterId === driver.founding.clusterId) driver.step((core) => core.leadership?.welcome(member));
    else if (clusterId !== null) this.ignore(member, clusterId, 'it is in another cluster');
    if (this.isRunning) this.survey.verify(member, clusterId);
    return {
      ...this.introduce(),
      formatVersion: this.options.formats.version,
      founders: [...(driver?.founding.founders ?? [])],
      ...(leader === undefined ? NO_LEADER : { leaderId: leader.nodeId, leaderEndpoint: leader.endpoint }),
    };
  }

  private onMessage({ clusterId, from, to, term }: Envelope, body: Body): void {
    const { driver, survey } = this;
    if (!this.isRunning) return;
    if (driver === undefined) return survey.verify(from, clusterId);
    if (clusterId !== driver.founding.clusterId)
      return this.ignore(from, clusterId, 'it is in another cluster');
    // A message for the disk that used to be at this address asks for promises that this one never made.
    if (!isSame(to, this.self) || isSame(from, this.self)) return;

    // A voter admitted by an entry that this node lacks is recognised once it has answered.
    const { core } = driver;
    const isMember =
      isAmong(core.log.voters, from) || isSame(core.leader, from) || survey.vouchesFor(from, clusterId);
    if (isMember || (isFromFollower(body) && term <= core.term)) {
      driver.step(() => core.receive({ from, to: this.self, term, body }));
    } else if (core.leader === undefined && isPlausible(from)) survey.callBack(from);
    else {
      survey.verify(from, clusterId);
      this.ignore(from, clusterId, 'it is not known to be a voter');
    }
  }

  private ignore(sender: Member, clusterId: string, reason: string): void {
    const key = keyOf(sender);
    if (this.loggedStrangers.has(key) || this.loggedStrangers.size >= MAX_STRANGERS_LOGGED) return;
    this.loggedStrangers.add(key);
    this.host.logger.warn({ sender, clusterId }, `Ignoring a node's Raft messages: ${reason}`);
  }
}

/** The leader dials whoever introduces itself, and shows it to operators. */
function isPlausible(member: Member): boolean {
  const { nodeId, directoryId, endpoint } = member;
  if (isVacant(member)) return false;
  const isShort = Math.max(directoryId.length, endpoint.host.length) <= MAX_NAME_LENGTH;
  return nodeId >= 0 && isShort && endpoint.port > 0 && parseEndpoint(formatEndpoint(endpoint)) !== undefined;
}
