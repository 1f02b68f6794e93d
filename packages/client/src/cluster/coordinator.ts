import type { Endpoint } from '@lograft/host';
import { type Api, ErrorCode, FindCoordinator, type RequestInput, type ResponseOf } from '@lograft/protocol';
import { accepted, ClientError, deniedOne, isRetriable, type Outcome } from '../client-error.ts';
import type { Broker, RequestOptions } from './broker.ts';
import type { Cluster } from './cluster.ts';
import { groupLabel, transactionalIdLabel } from './topic.ts';

const KEY_TYPES = { group: 0, 'transactional id': 1 } as const;
const MOVED: readonly number[] = [ErrorCode.NOT_COORDINATOR, ErrorCode.COORDINATOR_NOT_AVAILABLE];

/**
 * The broker that coordinates one group or transactional id, found on first use and again when it fails or disowns
 * that. Its connection carries nothing else, so a long poll and a waiting JoinGroup never hold each other up.
 */
export class Coordinator {
  /** Reads like `group "billing"`. */
  readonly label: string;
  /** Where it was last found. */
  brokerId = -1;
  private finding: Promise<Broker> | undefined;
  private lastFound: Broker | undefined;

  constructor(
    private readonly cluster: Pick<Cluster, 'askAny'>,
    private readonly kind: keyof typeof KEY_TYPES,
    private readonly key: string,
    private readonly brokerAt: (id: number, endpoint: Endpoint) => Broker,
  ) {
    this.label = kind === 'group' ? groupLabel(key) : transactionalIdLabel(key);
  }

  /** One attempt, for `Retries.run`. Pass the parts of the response through `accepted`. */
  async request<A extends Api>(
    api: A,
    body: RequestInput<A>,
    options?: RequestOptions,
  ): Promise<ResponseOf<A>> {
    const finding = (this.finding ??= this.find());
    try {
      return await (await finding).request(api, body, options);
    } catch (error) {
      if (this.finding === finding && (isRetriable(error) || this.lastFound === undefined)) this.forget();
      throw error;
    }
  }

  /** Like the function of this name, and looks for the coordinator anew if the refusal says that it has moved. */
  accepted<Part extends Outcome>(part: Part | undefined, subject = this.label): Part {
    if (part !== undefined && MOVED.includes(part.errorCode)) this.forget();
    return accepted(part, this.ownIfDenied(part) ?? subject);
  }

  /** As the broker that last answered has it. */
  featureLevel(feature: string): number {
    return this.lastFound?.featureLevel(feature) ?? 0;
  }

  forget(): void {
    this.finding = undefined;
  }

  /** Fails the requests that wait on the connection, so that the next is not stuck behind a JoinGroup. */
  disconnect(): void {
    this.lastFound?.disconnect();
  }

  private ownIfDenied(outcome: Outcome | undefined): string | undefined {
    return deniedOne(
      outcome,
      this.kind === 'group' ? { GROUP: this.label } : { TRANSACTIONAL_ID: this.label },
    );
  }

  private async find(): Promise<Broker> {
    this.lastFound = undefined;
    const request = { key: this.key, keyType: KEY_TYPES[this.kind], coordinatorKeys: [] };
    // Later versions only add asking for several groups at once.
    const response = await this.cluster.askAny(FindCoordinator, request, { max: 3 });
    const { nodeId, host, port } = accepted(
      response,
      this.ownIfDenied(response) ?? `the coordinator of ${this.label}`,
    );
    if (port < 1 || port > 65_535) {
      throw new ClientError('COORDINATOR_NOT_AVAILABLE', `There is no coordinator for ${this.label}.`);
    }
    this.brokerId = nodeId;
    return (this.lastFound = this.brokerAt(nodeId, { host, port }));
  }
}
