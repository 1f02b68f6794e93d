import {
  ClientError,
  type ClientErrorCode,
  FinalError,
  ignoreClientError,
  withUnknownOutcome,
} from '../client-error.ts';
import type { Broker } from '../cluster/broker.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { TopicDescription } from '../cluster/topic.ts';

const PROPAGATION_MS = 2000;

/** A producer or a consumer can get past these, but here they mean that the caller asked for what is not there. */
const FINAL: readonly ClientErrorCode[] = ['OFFSET_OUT_OF_RANGE', 'UNKNOWN_TOPIC_OR_PARTITION'];

/** After one of these, the broker may have carried the request out. */
const INCONCLUSIVE: readonly ClientErrorCode[] = [
  'BROKER_UNREACHABLE',
  'COORDINATOR_NOT_AVAILABLE',
  'INVALID_RESPONSE',
  'NETWORK_EXCEPTION',
  'REQUEST_TIMED_OUT',
  'UNKNOWN_SERVER_ERROR',
];

/** How an admin's calls are tried. Each `action` completes the words "Could not". */
export class Calls {
  constructor(readonly cluster: Cluster) {}

  /** Short enough that the broker's own account of a delay arrives before we stop listening. */
  get brokerTimeoutMs(): number {
    const { requestTimeoutMs, timeoutMs } = this.cluster.settings;
    return Math.ceil(0.8 * Math.min(requestTimeoutMs, timeoutMs));
  }

  /** Retries until `timeoutMs`. */
  read<Result>(action: string, attempt: () => Promise<Result>): Promise<Result> {
    return this.cluster.retries.run(action, this.cluster.settings.timeoutMs, () =>
      attempt().catch((error: unknown) => {
        const isFinal = error instanceof ClientError && FINAL.includes(error.code);
        throw isFinal ? new FinalError(error.code, error.message) : error;
      }),
    );
  }

  /** Like `read`, and its failure says whether any attempt may have taken effect. `controller` forwards changes. */
  async change<Result>(action: string, attempt: (controller: Broker) => Promise<Result>): Promise<Result> {
    let unansweredCount = 0;
    try {
      return await this.read(action, async () => {
        const controller = this.cluster.broker((await this.cluster.metadata([])).controllerId);
        unansweredCount += 1;
        return attempt(controller).catch((error: unknown) => {
          if (error instanceof ClientError && !INCONCLUSIVE.includes(error.code)) unansweredCount -= 1;
          throw error;
        });
      });
    } catch (error) {
      throw unansweredCount > 0 && error instanceof ClientError ? withUnknownOutcome(error) : error;
    }
  }

  /** Brokers hear of a change a moment after it is made, and the caller's next call may well be about it. */
  async untilSeen(subject: string, isSeen: () => Promise<boolean>): Promise<void> {
    await this.cluster.retries
      .run(`see the change to ${subject}`, PROPAGATION_MS, async () => {
        if (!(await isSeen()))
          throw new ClientError('REQUEST_TIMED_OUT', 'The broker has yet to hear of it.');
      })
      .catch(ignoreClientError);
  }

  /** For a change to who may do what, which any broker may be the next to judge. */
  untilSeenByAll(subject: string, isSeenBy: (broker: Broker) => Promise<boolean>): Promise<void> {
    return this.untilSeen(subject, async () => {
      const { brokers } = await this.cluster.metadata([]);
      const answers = await Promise.all(
        brokers.map(async ({ nodeId }) => isSeenBy(this.cluster.broker(nodeId))),
      );
      return answers.every(Boolean);
    });
  }

  freshTopic(name: string): Promise<TopicDescription> {
    this.cluster.doubt(name);
    return this.cluster.topic(name);
  }
}
