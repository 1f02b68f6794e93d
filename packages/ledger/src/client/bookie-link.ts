import type { Endpoint, Host } from '@lograft/host';
import {
  type Api,
  Connection,
  isConnectionError,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';

export type LinkHost = Pick<Host, 'clock' | 'network' | 'fail'>;

/** One connection to one run of a bookie, dialled again whenever it is needed and gone. Requests leave in order. */
export class BookieLink {
  private opening: Promise<Connection> | undefined;
  private isClosed = false;

  constructor(
    private readonly host: LinkHost,
    private readonly endpoint: Endpoint,
    private readonly options: { readonly nodeId: number; readonly timeoutMs: number },
  ) {}

  /** Undefined if there was no answer, which leaves it unknown whether the request took effect. */
  async request<A extends Api>(api: A, body: RequestInput<A>): Promise<ResponseOf<A> | undefined> {
    if (this.isClosed) return undefined;
    try {
      const connection = await (this.opening ??= this.dial());
      return await connection.request(api, api.versions.min, body, this.options.timeoutMs);
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      return undefined;
    }
  }

  /** Fails the requests in flight. */
  reset(): void {
    this.opening?.then(
      (connection) => connection.close(),
      () => {},
    );
    this.opening = undefined;
  }

  close(): void {
    this.isClosed = true;
    this.reset();
  }

  private dial(): Promise<Connection> {
    const options = { clientId: `node-${this.options.nodeId}`, connectTimeoutMs: this.options.timeoutMs };
    const opening = Connection.open(this.host, this.endpoint, options);
    // A connection that was closed while it was idle must not fail the next request.
    const forget = (): void => {
      if (this.opening === opening) this.opening = undefined;
    };
    opening.then(({ closed }) => closed).then(forget, forget);
    return opening;
  }
}
