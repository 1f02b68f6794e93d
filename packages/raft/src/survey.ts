import { type Endpoint, formatEndpoint, type Timer } from '@lograft/host';
import { type Answer, Discover, type Introduction, NO_LEADER } from './apis.ts';
import type { RaftHost, RaftOptions } from './contract.ts';
import { type Identity, isSame, type Member } from './core/member.ts';
import { founderId } from './founding.ts';
import type { Peers } from './peers.ts';

const MIN_POLL_MS = 10;
/** In election timeouts. */
const PATIENCE = 8;

export interface Surveyor {
  introduce(): Introduction;
  /** The voters in this node's log. */
  storedVoters(): readonly Member[];
  /** `isNews` when that address had not answered, or had answered as another directory or cluster. */
  onAnswer(answer: Answer, isNews: boolean): void;
}

/**
 * Asks other nodes who they are and who leads. Anyone may send this node a request, but an answer comes from
 * an address that it chose, so answers alone decide which cluster it joins and whom it believes.
 */
export class Survey {
  /** The configured addresses. */
  readonly seeds: readonly Endpoint[];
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
  ) {
    const { voters, bootstrapServers } = options;
    this.seeds = voters.length > 0 ? voters.map(({ endpoint }) => endpoint) : bootstrapServers;
  }

  get seedAnswers(): Answer[] {
    return this.seeds.flatMap((seed) => this.answerByAddress.get(formatEndpoint(seed)) ?? []);
  }

  /** What a configured voter last said at its configured address. */
  answerOf(nodeId: number): Answer | undefined {
    const voter = this.options.voters.find((configured) => configured.nodeId === nodeId);
    const answer = voter && this.answerByAddress.get(formatEndpoint(voter.endpoint));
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

  /** Someone speaks in a configured voter's name. If that is news, checks it at the voter's address. */
  verify(member: Identity, clusterId: string | null): void {
    const known = this.answerOf(member.nodeId);
    if (known?.clusterId === clusterId && isSame(known.member, member)) return;
    const voter = this.otherVoters.find(({ nodeId }) => nodeId === member.nodeId);
    if (voter !== undefined) this.ask(voter.endpoint);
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

  private get otherVoters(): RaftOptions['voters'] {
    return this.options.voters.filter(({ nodeId }) => nodeId !== this.options.nodeId);
  }

  private targets(): Endpoint[] {
    if (this.options.voters.length > 0) return this.otherVoters.map(({ endpoint }) => endpoint);
    const stored = this.surveyor.storedVoters().filter(({ nodeId }) => nodeId !== this.options.nodeId);
    const endpoints = [...this.seeds, ...stored.map(({ endpoint }) => endpoint)];
    return [...new Map(endpoints.map((endpoint) => [formatEndpoint(endpoint), endpoint])).values()];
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
    const isKnown = previous?.clusterId === answer.clusterId && isSame(previous.member, answer.member);
    this.surveyor.onAnswer(answer, !isKnown);

    const { leaderId, leaderEndpoint, clusterId } = answer;
    if (leaderId === NO_LEADER.leaderId || leaderId === this.options.nodeId) return;
    if (clusterId !== this.surveyor.introduce().clusterId) return;
    // One hop only, since two nodes can each take the other for the leader.
    const leader = this.peers.locate({ nodeId: leaderId, endpoint: leaderEndpoint });
    if (this.isTarget(endpoint) && !this.isTarget(leader)) this.ask(leader);
  }

  private explainWait(): void {
    const peers = this.targets().map((endpoint) => {
      const address = formatEndpoint(endpoint);
      return `${address} ${describe(this.answerByAddress.get(address))}`;
    });
    const { clusterId } = this.surveyor.introduce();
    this.host.logger.warn(
      { clusterId, peers },
      clusterId === null
        ? 'Waiting for a cluster: a new one needs every voter up, with the controller role and an empty directory'
        : 'Waiting for a majority of the voters',
    );
  }
}

function describe(answer: Answer | undefined): string {
  if (answer === undefined) return 'does not answer';
  const { member, mayVote, clusterId } = answer;
  const cluster = clusterId === null ? 'no cluster' : `cluster ${clusterId}`;
  return `is ${mayVote ? 'controller' : 'broker'} ${member.nodeId}, in ${cluster}`;
}
