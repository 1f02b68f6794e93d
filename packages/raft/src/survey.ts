import { type Endpoint, formatEndpoint, type Timer } from '@lograft/host';
import { type Answer, Discover, type Introduction, NO_LEADER } from './apis.ts';
import type { RaftHost, RaftOptions } from './contract.ts';
import { type Identity, isSame, type Member } from './core/member.ts';
import { founderId } from './founding.ts';
import type { Peers } from './peers.ts';

const MIN_POLL_MS = 10;
/** In election timeouts. */
const PATIENCE = 8;
/** Of questions and of answers. Strangers could name any number of addresses. */
const MAX_ADDRESSES = 256;

export interface Surveyor {
  introduce(): Introduction;
  /** `isNews` when that address had not answered, or had answered as another directory or cluster. */
  onAnswer(answer: Answer, isNews: boolean): void;
}

/**
 * Asks other nodes who they are and who leads. Anyone may send this node a request, so answers alone decide
 * whom it believes, and only those from addresses that its settings lead to decide which cluster it joins.
 */
export class Survey {
  private readonly answerByAddress = new Map<string, Answer>();
  private readonly asking = new Map<string, { isStale: boolean; isWantedAgain: boolean }>();
  private founderDirectoryId: string | undefined;
  private poll: Timer | undefined;
  private warning: Timer | undefined;

  constructor(
    private readonly host: Pick<RaftHost, 'clock' | 'logger' | 'fail'>,
    private readonly options: RaftOptions,
    private readonly peers: Peers,
    private readonly surveyor: Surveyor,
  ) {}

  answerAt(endpoint: Endpoint): Answer | undefined {
    return this.answerByAddress.get(formatEndpoint(endpoint));
  }

  /** What a voter last said at its address. */
  answerOf(nodeId: number): Answer | undefined {
    const endpoint = this.peers.addresses.seatOf(nodeId);
    const answer = endpoint && this.answerAt(endpoint);
    return answer?.member.nodeId === nodeId ? answer : undefined;
  }

  vouchesFor(identity: Identity, clusterId: string): boolean {
    return [...this.answerByAddress.values()].some(
      (answer) => answer.clusterId === clusterId && isSame(answer.member, identity),
    );
  }

  /** Asks everyone until `stop`: often at first, when a leader is likely to be moments away. */
  search(): void {
    if (this.poll !== undefined) return;
    const { clock } = this.host;
    const { electionTimeoutMs } = this.options;
    // Strangers that were met at different times, and have since been mended, must not add up to a majority.
    const { clusterId } = this.surveyor.introduce();
    for (const [address, answer] of this.answerByAddress) {
      if (answer.clusterId !== clusterId) this.answerByAddress.delete(address);
    }
    const startMs = clock.monotonicMs();
    const round = (): void => {
      const delayMs = Math.min((clock.monotonicMs() - startMs) / 4, electionTimeoutMs / 3);
      this.poll = clock.after(Math.max(MIN_POLL_MS, delayMs), round);
      for (const endpoint of this.targets())
        if (!this.asking.has(formatEndpoint(endpoint))) this.ask(endpoint);
    };
    round();
    this.warning = clock.after(PATIENCE * electionTimeoutMs, () => this.explainWait());
  }

  stop(): void {
    this.poll?.cancel();
    this.warning?.cancel();
    this.poll = this.warning = undefined;
  }

  /** Asks everyone now, because this node's introduction has changed. */
  announce(): void {
    for (const endpoint of this.targets()) this.ask(endpoint);
  }

  /** Someone speaks in a voter's name. If that is news, checks it at the voter's address. */
  verify(member: Identity, clusterId: string | null): void {
    const known = this.answerOf(member.nodeId);
    if (known?.clusterId === clusterId && isSame(known.member, member)) return;
    const endpoint = this.peers.addresses.seatOf(member.nodeId);
    if (endpoint !== undefined && member.nodeId !== this.options.nodeId) this.ask(endpoint);
  }

  /** Asks a node that this one has never heard of: it may be a voter by entries that this one lacks. */
  callBack(stranger: Member): void {
    const endpoint = this.peers.addresses.locate(stranger);
    if (this.asking.size < MAX_ADDRESSES && !this.asking.has(formatEndpoint(endpoint))) this.ask(endpoint);
  }

  /**
   * This node is about to tell `asker` that it has no cluster, and a founder may act on that. An answer that is
   * already on its way may hold the cluster of the founder's previous disk, which it would now be wrong to join.
   */
  pledgeBlank({ nodeId, directoryId }: Identity): void {
    if (nodeId !== founderId(this.options) || directoryId === this.founderDirectoryId) return;
    this.founderDirectoryId = directoryId;
    for (const question of this.asking.values()) question.isStale = true;
  }

  private targets(): Endpoint[] {
    return this.peers.addresses.others;
  }

  private isTarget(endpoint: Endpoint): boolean {
    return this.targets().some((target) => formatEndpoint(target) === formatEndpoint(endpoint));
  }

  /** One question at a time goes to an address. If one is out, another follows it. */
  private ask(endpoint: Endpoint): void {
    const address = formatEndpoint(endpoint);
    const outstanding = this.asking.get(address);
    if (outstanding !== undefined) {
      outstanding.isWantedAgain = true;
      return;
    }
    const question = { isStale: false, isWantedAgain: false };
    this.asking.set(address, question);
    this.peers
      .request(endpoint, Discover, this.surveyor.introduce())
      .then((answer) => {
        this.asking.delete(address);
        if (question.isStale || question.isWantedAgain) this.ask(endpoint);
        if (answer === undefined) this.answerByAddress.delete(address);
        else if (!question.isStale) this.record(endpoint, answer);
      })
      .catch(this.host.fail);
  }

  private record(endpoint: Endpoint, answer: Answer): void {
    const previous = this.answerByAddress.get(formatEndpoint(endpoint));
    this.answerByAddress.set(formatEndpoint(endpoint), answer);
    for (const address of this.answerByAddress.keys()) {
      if (this.answerByAddress.size <= MAX_ADDRESSES) break;
      this.answerByAddress.delete(address);
    }
    const isKnown = previous?.clusterId === answer.clusterId && isSame(previous.member, answer.member);
    this.surveyor.onAnswer(answer, !isKnown);

    const { leaderId, leaderEndpoint, clusterId } = answer;
    if (leaderId === NO_LEADER.leaderId || leaderId === this.options.nodeId) return;
    if (clusterId !== this.surveyor.introduce().clusterId) return;
    // One hop only, since two nodes can each take the other for the leader.
    const leader = this.peers.addresses.locate({ nodeId: leaderId, endpoint: leaderEndpoint });
    if (this.isTarget(endpoint) && !this.isTarget(leader)) this.ask(leader);
  }

  private explainWait(): void {
    const peers = this.targets().map((endpoint) => {
      const address = formatEndpoint(endpoint);
      return `${address} ${describe(this.answerByAddress.get(address))}`;
    });
    const { clusterId } = this.surveyor.introduce();
    const forCluster =
      this.options.voters.length > 0
        ? 'Waiting for a cluster: a new one needs every voter up, with the controller role and an empty directory'
        : 'Waiting for a bootstrap server that knows its controller. Only controller.quorum.voters founds a cluster';
    this.host.logger.warn(
      { clusterId, peers },
      clusterId === null ? forCluster : 'Waiting for a majority of the voters',
    );
  }
}

function describe(answer: Answer | undefined): string {
  if (answer === undefined) return 'does not answer';
  const { member, mayVote, clusterId } = answer;
  const cluster = clusterId === null ? 'no cluster' : `cluster ${clusterId}`;
  return `is ${mayVote ? 'controller' : 'broker'} ${member.nodeId}, in ${cluster}`;
}
