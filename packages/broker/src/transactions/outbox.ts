import type { Host } from '@lograft/host';
import type { Image } from '@lograft/metadata';
import { Connection, ErrorCode, type ErrorName, errorName, isConnectionError } from '@lograft/protocol';

const CONNECT_TIMEOUT_MS = 3000;
/** Longer than any wait on the other side. */
const REQUEST_TIMEOUT_MS = 10_000;
const MAX_ITEMS_PER_REQUEST = 1000;
const MAX_REQUESTS_IN_FLIGHT = 8;
const MAX_QUEUED_ITEMS = 100_000;

const UNANSWERED = 'NETWORK_EXCEPTION';

export type OutboxHost = Pick<Host, 'clock' | 'network' | 'fail'>;

export interface Route<Item> {
  readonly nodeId: number;
  readonly image: Pick<Image, 'brokers' | 'isLive'>;
  /** Serves items that are for this broker itself. */
  serve(items: readonly Item[]): Promise<ErrorName>[];
  /** `linkNumber` rises with each connection that is opened. */
  request(
    connection: Connection,
    items: readonly Item[],
    limits: { readonly linkNumber: number; readonly timeoutMs: number },
  ): Promise<{ readonly errorCodes: readonly number[] }>;
}

interface Letter<Item> {
  readonly item: Item;
  resolve(error: ErrorName): void;
}

/** The way to one broker, until its first failure. */
interface Link<Item> {
  readonly number: number;
  readonly queue: Letter<Item>[];
  connection?: Connection;
  inFlightCount: number;
}

/** Sends items to brokers, those of one turn in one request. It tries once: an item whose answer is lost may have been served. */
export class Outbox<Item> {
  private readonly links = new Map<number, Link<Item>>();
  private linkCount = 0;
  private isFlushDue = false;
  private isClosed = false;

  constructor(
    private readonly host: OutboxHost,
    private readonly route: Route<Item>,
  ) {}

  send(nodeId: number, item: Item): Promise<ErrorName> {
    const link = this.links.get(nodeId) ?? this.open(nodeId);
    if (link === undefined || link.queue.length >= MAX_QUEUED_ITEMS) return Promise.resolve(UNANSWERED);
    if (!this.isFlushDue) this.host.clock.endOfTurn(() => this.flushAll());
    this.isFlushDue = true;
    return new Promise((resolve) => link.queue.push({ item, resolve }));
  }

  /** A broker that has been fenced may be frozen, and is not waited for. */
  onMetadataChange(): void {
    for (const [nodeId, link] of this.links) if (!this.route.image.isLive(nodeId)) this.drop(nodeId, link);
  }

  close(): void {
    this.isClosed = true;
    for (const [nodeId, link] of this.links) this.drop(nodeId, link);
  }

  private open(nodeId: number): Link<Item> | undefined {
    const { image } = this.route;
    const broker = image.brokers.get(nodeId);
    if (this.isClosed || broker === undefined || !image.isLive(nodeId)) return undefined;
    const link: Link<Item> = { number: this.linkCount++, queue: [], inFlightCount: 0 };
    this.links.set(nodeId, link);
    if (nodeId === this.route.nodeId) return link;
    const connect = async (): Promise<void> => {
      const options = { clientId: `node-${this.route.nodeId}`, connectTimeoutMs: CONNECT_TIMEOUT_MS };
      link.connection = await Connection.open(this.host, broker.peerEndpoint, options);
      if (this.links.get(nodeId) !== link) return;
      this.flush(nodeId, link);
      await link.connection.closed;
    };
    connect()
      .catch((error: unknown) => this.failUnlessConnection(error))
      .then(() => this.drop(nodeId, link), this.host.fail);
    return link;
  }

  private flushAll(): void {
    this.isFlushDue = false;
    for (const [nodeId, link] of this.links) this.flush(nodeId, link);
  }

  private flush(nodeId: number, link: Link<Item>): void {
    const { connection, queue } = link;
    if (nodeId === this.route.nodeId && queue.length > 0) {
      const letters = queue.splice(0);
      for (const [position, answer] of this.route.serve(letters.map(({ item }) => item)).entries())
        answer.then((error) => letters[position]?.resolve(error), this.host.fail);
    }
    while (connection?.isOpen === true && queue.length > 0 && link.inFlightCount < MAX_REQUESTS_IN_FLIGHT) {
      link.inFlightCount++;
      this.exchange(connection, link, queue.splice(0, MAX_ITEMS_PER_REQUEST)).then(() => {
        link.inFlightCount--;
        this.flush(nodeId, link);
      }, this.host.fail);
    }
  }

  private async exchange(connection: Connection, link: Link<Item>, letters: Letter<Item>[]): Promise<void> {
    const items = letters.map(({ item }) => item);
    const response = await this.route
      .request(connection, items, { linkNumber: link.number, timeoutMs: REQUEST_TIMEOUT_MS })
      .catch((error: unknown) => this.failUnlessConnection(error));
    for (const [position, letter] of letters.entries()) {
      const code = response?.errorCodes[position] ?? ErrorCode[UNANSWERED];
      letter.resolve(code === ErrorCode.NONE ? 'NONE' : errorName(code));
    }
  }

  private failUnlessConnection(error: unknown): undefined {
    if (!isConnectionError(error)) throw error;
    return undefined;
  }

  private drop(nodeId: number, link: Link<Item>): void {
    if (this.links.get(nodeId) === link) this.links.delete(nodeId);
    link.connection?.close();
    for (const letter of link.queue.splice(0)) letter.resolve(UNANSWERED);
  }
}
