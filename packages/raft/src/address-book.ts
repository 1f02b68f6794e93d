import { type Endpoint, formatEndpoint } from '@lograft/host';
import type { NodeAddress, RaftOptions } from './contract.ts';
import { isSame, type Member } from './core/member.ts';

const MAX_INTRODUCTIONS = 2048;

export interface StoredMembers {
  readonly founders: readonly Member[];
  readonly seats: readonly Member[];
}

export function isSameAddress(one: Endpoint | undefined, other: Endpoint): boolean {
  return one?.host === other.host && one.port === other.port;
}

/** Where nodes are. The settings may be newer than the log, or may list voters that have long gone. */
export class AddressBook {
  private readonly mayVoteByAddress = new Map<string, boolean>();

  constructor(
    private readonly options: Pick<RaftOptions, 'nodeId' | 'voters' | 'bootstrapServers'>,
    private readonly stored: () => StoredMembers,
  ) {}

  /**
   * An address that the settings have changed since the founding wins, so that a cluster can restart on other
   * ports. One that they have not says nothing new, and the node id may have passed to another machine.
   */
  locate(node: NodeAddress & { readonly directoryId?: string }): Endpoint {
    const { nodeId, directoryId = '', endpoint } = node;
    const listed = this.options.voters.find((voter) => voter.nodeId === nodeId)?.endpoint;
    if (listed === undefined) return endpoint;
    const { founders, seats } = this.stored();
    if (!isSameAddress(founders.find((founder) => founder.nodeId === nodeId)?.endpoint, listed))
      return listed;
    return seats.find((seat) => isSame(seat, { nodeId, directoryId }))?.endpoint ?? endpoint;
  }

  /** Where the voter with this id should be, whatever disk it has. */
  seatOf(nodeId: number): Endpoint | undefined {
    const seat = this.stored().seats.find((each) => each.nodeId === nodeId);
    if (seat !== undefined) return this.locate(seat);
    return this.options.voters.find((voter) => voter.nodeId === nodeId)?.endpoint;
  }

  /** All that the settings and the log know of, each once. */
  get others(): Endpoint[] {
    const { nodeId, voters, bootstrapServers } = this.options;
    const isOther = (node: NodeAddress): boolean => node.nodeId !== nodeId;
    const { seats } = this.stored();
    const endpoints = [
      ...voters.filter(isOther).map(({ endpoint }) => endpoint),
      ...bootstrapServers,
      ...seats.filter(isOther).map((seat) => this.locate(seat)),
    ];
    return [...new Map(endpoints.map((endpoint) => [formatEndpoint(endpoint), endpoint])).values()];
  }

  /** Those who can say that this directory is a stray. Once the voters have changed, old addresses may be anyone's. */
  get witnesses(): readonly Endpoint[] {
    const { voters, bootstrapServers } = this.options;
    const { founders, seats } = this.stored();
    const isOriginal = ({ nodeId, endpoint }: Member): boolean =>
      founders.some((founder) => founder.nodeId === nodeId && isSameAddress(founder.endpoint, endpoint));
    if (seats.length !== founders.length || !seats.every(isOriginal))
      return seats.map((seat) => this.locate(seat));
    return voters.length > 0 ? voters.map(({ endpoint }) => endpoint) : bootstrapServers;
  }

  noteIntroduction(endpoint: Endpoint, mayVote: boolean): void {
    const { mayVoteByAddress } = this;
    mayVoteByAddress.delete(formatEndpoint(endpoint));
    mayVoteByAddress.set(formatEndpoint(endpoint), mayVote);
    const [oldest] = mayVoteByAddress.keys();
    if (oldest !== undefined && mayVoteByAddress.size > MAX_INTRODUCTIONS) mayVoteByAddress.delete(oldest);
  }

  /** Undefined if it is no voter's, and no node has introduced itself from there. */
  isControllerAt(address: string): boolean | undefined {
    const isSeat = this.stored().seats.some((seat) => formatEndpoint(this.locate(seat)) === address);
    return isSeat || this.mayVoteByAddress.get(address);
  }
}
