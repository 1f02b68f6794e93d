import type { Host } from '@lograft/host';
import type { BookieState, LedgerImage, Member, Placing } from '@lograft/metadata';
import type { RequestInput, ResponseOf } from '@lograft/protocol';
import { ReadEntries, Status } from '../bookie-apis.ts';
import { ENTRY_HEADER_BYTES } from '../entry.ts';
import { type Add, ADD_OVERHEAD_BYTES, AddQueue } from './add-queue.ts';
import { BookieLink, type LinkHost } from './bookie-link.ts';

/** Past this many to one bookie, a read is left to the others. */
const MAX_READS_IN_FLIGHT = 4096;
/** A bookie whose read failed is the last choice for this long. */
const READ_FAILURE_MEMORY_MS = 1000;

export interface BookiesConfig {
  readonly nodeId: number;
  /** This node's, which the bookies are taken to share. */
  readonly maxRequestBytes: number;
  readonly ledgerRequestTimeoutMs: number;
  readonly ledgerSpeculativeReadMs: number;
}

export type ReadRequest = Omit<RequestInput<typeof ReadEntries>, 'storeId'>;
export type ReadReply = ResponseOf<typeof ReadEntries>;

/** One run of one bookie. Reads have their own connection, so that a cold one holds up no write. */
interface Peer {
  readonly epoch: number;
  readonly addLink: BookieLink;
  readonly adds: AddQueue;
  readonly readLink: BookieLink;
  /** When each read in flight was sent, oldest first. */
  readonly readsSentMs: number[];
  /** Forgotten as soon as a read is answered. */
  readFailedMs: number;
}

/** This node's connections to bookies, and what they have shown of each one's health. */
export class Bookies {
  /** What all of this node's ledger writers hold. */
  unconfirmedBytes = 0;
  private readonly peers = new Map<number, Peer>();
  private isClosed = false;

  constructor(
    readonly host: LinkHost & Pick<Host, 'random'>,
    private readonly ledgers: LedgerImage,
    readonly config: BookiesConfig,
  ) {}

  /** For choosing bookies among those that take this node's entries, other than `excluded`. */
  placing(excluded?: Member): Placing {
    const isReachable = (member: Member): boolean =>
      member.storeId !== excluded?.storeId && this.isReachable(member);
    return { ledgers: this.ledgers, random: this.host.random, isReachable };
  }

  isReachable(member: Member): boolean {
    return this.peer(member)?.adds.isReachable() ?? false;
  }

  /** Down by the controller's word and by this node's last read. Either alone may be a link that is cut. */
  isSilent(member: Member): boolean {
    const hasFailed = this.peer(member)?.readFailedMs !== -Infinity;
    return hasFailed && this.ledgers.bookieOf(member)?.isLive !== true;
  }

  fitsInRequest(payload: Buffer): boolean {
    return payload.length + ENTRY_HEADER_BYTES + ADD_OVERHEAD_BYTES <= this.config.maxRequestBytes;
  }

  add(member: Member, add: Add): void {
    const peer = this.peer(member);
    if (peer === undefined) this.host.clock.endOfTurn(() => add.onAnswer(Status.UNKNOWN));
    else peer.adds.add(add);
  }

  /** Undefined unless the very store that is named has answered. */
  async read(member: Member, request: ReadRequest): Promise<ReadReply | undefined> {
    const peer = this.peer(member);
    // One read is enough to learn that a bookie is back, and the rest need not wait out a timeout each.
    const maxInFlight = this.isSilent(member) ? 1 : MAX_READS_IN_FLIGHT;
    if (peer === undefined || peer.readsSentMs.length >= maxInFlight) return undefined;
    peer.readsSentMs.push(this.host.clock.monotonicMs());
    const reply = await peer.readLink.request(ReadEntries, { ...request, storeId: member.storeId });
    peer.readsSentMs.shift();
    const isAnswered = reply?.status === Status.OK;
    peer.readFailedMs = isAnswered ? -Infinity : this.host.clock.monotonicMs();
    return isAnswered ? reply : undefined;
  }

  /** Lower for a better choice: this node, then any that answers promptly, then the slow, then the missing. */
  readCost(member: Member): number {
    const peer = this.peer(member);
    const nowMs = this.host.clock.monotonicMs();
    if (peer === undefined || this.ledgers.bookieOf(member)?.isLive !== true) return 4;
    if (nowMs - peer.readFailedMs < READ_FAILURE_MEMORY_MS) return 3;
    if (nowMs - (peer.readsSentMs[0] ?? nowMs) >= this.config.ledgerSpeculativeReadMs) return 2;
    return member.bookieId === this.config.nodeId ? 0 : 1;
  }

  close(): void {
    this.isClosed = true;
    for (const peer of this.peers.values()) disconnect(peer);
  }

  private peer(member: Member): Peer | undefined {
    const bookie = this.ledgers.bookieOf(member);
    if (bookie === undefined || this.isClosed) return undefined;
    const known = this.peers.get(bookie.id);
    if (known?.epoch === bookie.epoch) return known;
    if (known !== undefined) disconnect(known);
    const peer = this.newPeer(bookie);
    this.peers.set(bookie.id, peer);
    return peer;
  }

  private newPeer({ epoch, endpoint, storeId }: BookieState): Peer {
    const { nodeId, ledgerRequestTimeoutMs: timeoutMs } = this.config;
    const link = (): BookieLink => new BookieLink(this.host, endpoint, { nodeId, timeoutMs });
    const addLink = link();
    const adds = new AddQueue(this.host, addLink, storeId, this);
    return { epoch, addLink, adds, readLink: link(), readsSentMs: [], readFailedMs: -Infinity };
  }
}

function disconnect({ addLink, readLink }: Peer): void {
  addLink.close();
  readLink.close();
}
