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
    if (this.isClosed) return null;
    try {
      const report = await (await this.connect(endpoint)).request(InspectNode, 0, {}, PATIENCE_MS);
      return report.directoryId === directoryId ? report : null;
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      return null;
    }
  }

  close(): void {
    this.isClosed = true;
    for (const opening of this.connections.values()) opening.then((connection) => connection.close(), ignore);
  }

  private connect(endpoint: Endpoint): Promise<Connection> {
    const address = formatEndpoint(endpoint);
    let opening = this.connections.get(address);
    if (opening === undefined) {
      opening = Connection.open(this.host, endpoint, { clientId: 'node', connectTimeoutMs: PATIENCE_MS });
      this.connections.set(address, opening);
      opening
        .then(({ closed }) => closed, ignore)
        .then(() => this.connections.delete(address), this.host.fail);
    }
    return opening;
  }
}

/** Whoever asked is told of the failure. */
function ignore(): void {}
