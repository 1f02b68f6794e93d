import { type Endpoint, formatEndpoint, type Host } from '@lograft/host';
import { InspectNode } from '@lograft/metadata';
import { Connection, isConnectionError, type ResponseOf } from '@lograft/protocol';

/** People ask when a node is in trouble, and should not have to wait for that node. */
const PATIENCE_MS = 1000;

export type Report = ResponseOf<typeof InspectNode>;

/** Asks nodes how they are, when an operator wants to know. Connections are kept, since dashboards ask often. */
export class NodeInspector {
  private readonly connections = new Map<string, Promise<Connection>>();
  private isClosed = false;

  constructor(private readonly host: Pick<Host, 'clock' | 'network' | 'fail'>) {}

  /** Null unless that very directory answers at the address. */
  async ask({ directoryId, endpoint }: { directoryId: string; endpoint: Endpoint }): Promise<Report | null> {
    const { clock } = this.host;
    const deadlineMs = clock.monotonicMs() + PATIENCE_MS;
    const wasKept = this.connections.has(formatEndpoint(endpoint));
    let report = await this.askOnce(endpoint);
    // A machine that has lost power closes nothing, and resets the old connection only when that is next used.
    if (report === null && wasKept && clock.monotonicMs() < deadlineMs) report = await this.askOnce(endpoint);
    return report?.directoryId === directoryId ? report : null;
  }

  close(): void {
    this.isClosed = true;
    for (const opening of this.connections.values()) opening.then((connection) => connection.close(), ignore);
  }

  private async askOnce(endpoint: Endpoint): Promise<Report | null> {
    if (this.isClosed) return null;
    const opening = this.connect(endpoint);
    try {
      return await (await opening).request(InspectNode, 0, {}, PATIENCE_MS);
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      this.forget(formatEndpoint(endpoint), opening);
      return null;
    }
  }

  private forget(address: string, opening: Promise<Connection>): void {
    if (this.connections.get(address) !== opening) return;
    this.connections.delete(address);
    opening.then((connection) => connection.close(), ignore);
  }

  private connect(endpoint: Endpoint): Promise<Connection> {
    const address = formatEndpoint(endpoint);
    const kept = this.connections.get(address);
    if (kept !== undefined) return kept;
    const opening = Connection.open(this.host, endpoint, { clientId: 'node', connectTimeoutMs: PATIENCE_MS });
    this.connections.set(address, opening);
    opening.then(({ closed }) => closed, ignore).then(() => this.forget(address, opening), this.host.fail);
    return opening;
  }
}

/** Whoever asked is told of the failure. */
function ignore(): void {}
