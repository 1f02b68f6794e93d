import { Admin, type ClientHost, type ClientOptions } from '@lograft/client';
import {
  accepted,
  Broker,
  Calls,
  clientSettings,
  Cluster,
  Dialer,
  ignoreClientError,
} from '@lograft/client/parts';
import { type Endpoint, formatEndpoint, messageOf } from '@lograft/host';
import type { Api, RequestInput, ResponseOf } from '@lograft/protocol';
import { CallError } from './failure.ts';
import { relayedNetwork } from './relayed-network.ts';
import type { Subject, Surroundings } from './surroundings.ts';

const BOOTSTRAP_TIMEOUT_MS = 2500;
/** A live view must not wait for the very broker whose trouble it is to show. */
const PROMPT_MS = 700;

type Outcome = Parameters<typeof accepted>[0];

/** A Kafka client with one user's rights, for the length of one call. It is the console's only way to the cluster. */
export class Client {
  readonly host: ClientHost;
  private readonly closers: (() => void)[] = [];
  private parts: { readonly admin: Admin; readonly calls: Calls; readonly dialer: Dialer } | undefined;
  private isClosed = false;

  constructor(
    private readonly surroundings: Surroundings,
    subject: Subject,
    private readonly timeoutMs: number,
  ) {
    const { clock, random, work, logger } = surroundings.host;
    // A bug here costs one call, and not the node.
    const fail = (error: unknown): void => {
      logger.error({ error: (error as Error).stack }, `A call of the console failed: ${messageOf(error)}`);
      this.close();
    };
    const network = relayedNetwork({ clock, fail }, (broker, frame, signal) =>
      surroundings.brokers.relay(broker, subject, frame, signal),
    );
    this.host = { clock, random, work, network, fail };
  }

  get admin(): Admin {
    return this.open().admin;
  }

  get calls(): Calls {
    return this.open().calls;
  }

  get cluster(): Cluster {
    return this.calls.cluster;
  }

  /** Of any broker, with retries. `subject` reads like `topic "orders"`. */
  ask<A extends Api>(api: A, request: RequestInput<A>, subject: string): Promise<ResponseOf<A>> {
    return this.calls.read(`describe ${subject}`, async () => {
      const response = await this.cluster.askAny(api, request);
      if ('errorCode' in response) accepted(response as Outcome, subject);
      return response;
    });
  }

  /** Once of each live broker, with retries. */
  askEach<Answer>(action: string, ask: (broker: Broker) => Promise<Answer[]>): Promise<Answer[]> {
    return this.calls.read(action, async () => {
      const { brokers } = await this.cluster.metadata([]);
      return (await Promise.all(brokers.map(async ({ nodeId }) => ask(this.cluster.broker(nodeId))))).flat();
    });
  }

  /** Of one broker, even a fenced one. Undefined unless it answers soon. */
  async askPromptly<Answer>(
    endpoint: Endpoint,
    ask: (broker: Broker) => Promise<Answer>,
    patienceMs = PROMPT_MS,
  ): Promise<Answer | undefined> {
    const broker = new Broker(this.open().dialer, endpoint);
    const deadline = this.host.clock.after(patienceMs, () => broker.close());
    this.closers.push(() => broker.close());
    try {
      return await ask(broker).catch(ignoreClientError);
    } finally {
      deadline.cancel();
    }
  }

  /** Like `askPromptly`, of a broker that the cluster has named as a leader. */
  async askLeader<Answer>(
    leader: number | undefined,
    ask: (broker: Broker) => Promise<Answer>,
    patienceMs: number,
  ): Promise<Answer | undefined> {
    const find = async (id: number): Promise<Endpoint> => this.cluster.broker(id).endpoint;
    const endpoint = leader === undefined ? undefined : await find(leader).catch(ignoreClientError);
    return endpoint && this.askPromptly(endpoint, ask, patienceMs);
  }

  /** Fails whatever waits. */
  close(): void {
    this.isClosed = true;
    for (const close of this.closers.splice(0)) close();
  }

  private open(): NonNullable<Client['parts']> {
    if (this.isClosed) throw new CallError(503, 'CLIENT_CLOSED', 'The call was cancelled.');
    if (this.parts !== undefined) return this.parts;
    const bootstrapServers = this.surroundings.brokers.guides().map(formatEndpoint);
    if (bootstrapServers.length === 0)
      throw new CallError(
        503,
        'BROKER_NOT_AVAILABLE',
        'No broker is running, or this node knows of none yet.',
      );
    const options: ClientOptions = {
      bootstrapServers,
      clientId: 'lograft-console',
      bootstrapTimeoutMs: BOOTSTRAP_TIMEOUT_MS,
      requestTimeoutMs: this.timeoutMs,
      timeoutMs: this.timeoutMs,
    };
    const settings = clientSettings(options);
    const [admin, cluster] = [new Admin(this.host, options), new Cluster(this.host, settings)];
    this.closers.push(
      () => void admin.close(),
      () => cluster.close(),
    );
    return (this.parts = { admin, calls: new Calls(cluster), dialer: new Dialer(this.host, settings) });
  }
}
