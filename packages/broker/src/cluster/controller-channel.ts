import type { Host } from '@lograft/host';
import { changeTooLarge, type ControllerApi } from '@lograft/metadata';
import {
  Connection,
  encodeRequest,
  ErrorCode,
  errorName,
  isConnectionError,
  type Refusal,
  refusal,
  type RequestInput,
  type ResponseOf,
  totalBytes,
} from '@lograft/protocol';
import type { ClusterView } from './cluster-view.ts';

const RETRY_DELAY_MS = 25;

export type ControllerReply<A extends ControllerApi> =
  | { readonly ok: true; readonly reply: ResponseOf<A> }
  | Refusal;

const TIMED_OUT = refusal(
  'REQUEST_TIMED_OUT',
  'The controller did not answer in time, so the change may or may not happen.',
);

/** One connection to whichever node is the controller. Each kind of traffic has its own, so none waits for another. */
export class ControllerChannel {
  private link: { readonly nodeId: number; readonly opening: Promise<Connection> } | undefined;
  private isClosed = false;

  /** `attemptTimeoutMs` is how long a connection may stay silent before another is tried. */
  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'fail'>,
    private readonly cluster: ClusterView,
    private readonly attemptTimeoutMs: number,
    private readonly maxCallBytes = Infinity,
  ) {}

  /** Like `ask`, and then waits until this node's image shows the outcome, so that a client reads its own writes. */
  async call<A extends ControllerApi>(
    api: A,
    request: RequestInput<A>,
    timeoutMs: number,
  ): Promise<ControllerReply<A>> {
    // The controller would hang up on every attempt, and so on all who share the connection.
    if (this.maxCallBytes < Infinity && sizeBytesOf(api, request) > this.maxCallBytes)
      return changeTooLarge(this.maxCallBytes);
    const { clock } = this.host;
    const deadlineMs = clock.monotonicMs() + timeoutMs;
    const response = await this.exchange(api, request, deadlineMs);
    if (response === undefined) return TIMED_OUT;
    const { quorum, changed } = this.cluster;
    const { metadataIndex } = response as ResponseOf<ControllerApi>;
    const isApplied = await changed.until(
      () => quorum.appliedIndex >= metadataIndex,
      deadlineMs - clock.monotonicMs(),
    );
    return isApplied ? toReply(response) : TIMED_OUT;
  }

  /** Asks until a controller answers or the time is up, following changes of controller. */
  async ask<A extends ControllerApi>(
    api: A,
    request: RequestInput<A>,
    timeoutMs: number,
  ): Promise<ControllerReply<A>> {
    const response = await this.exchange(api, request, this.host.clock.monotonicMs() + timeoutMs);
    return response === undefined ? TIMED_OUT : toReply(response);
  }

  close(): void {
    this.isClosed = true;
    this.unlink();
  }

  private async exchange<A extends ControllerApi>(
    api: A,
    request: RequestInput<A>,
    deadlineMs: number,
  ): Promise<ResponseOf<A> | undefined> {
    const { quorum, changed } = this.cluster;
    const remainingMs = (): number => deadlineMs - this.host.clock.monotonicMs();
    while (!this.isClosed && remainingMs() > 0) {
      const leaderId = quorum.leader?.nodeId;
      const { appliedIndex } = quorum;
      const isReplaced = (): boolean => quorum.leader !== undefined && quorum.leader.nodeId !== leaderId;
      let outcome: { response: ResponseOf<A> | undefined } | undefined;
      this.attempt(api, request).then((response) => {
        outcome = { response };
        changed.notify();
      }, this.host.fail);
      // A controller that has been replaced may be frozen, and is not waited for.
      await changed.until(() => outcome !== undefined || isReplaced(), remainingMs());
      if (outcome?.response !== undefined) return outcome.response;
      // A new leader refuses until its first entry is committed, which this node then applies.
      const hasNews = (): boolean => isReplaced() || quorum.appliedIndex !== appliedIndex;
      await changed.until(hasNews, Math.min(RETRY_DELAY_MS, remainingMs()));
    }
    return undefined;
  }

  private async attempt<A extends ControllerApi>(
    api: A,
    request: RequestInput<A>,
  ): Promise<ResponseOf<A> | undefined> {
    const { leader } = this.cluster.quorum;
    if (leader === undefined) return undefined;
    if (this.link?.nodeId !== leader.nodeId) {
      this.unlink();
      const options = { clientId: 'node', connectTimeoutMs: this.attemptTimeoutMs };
      this.link = { nodeId: leader.nodeId, opening: Connection.open(this.host, leader.endpoint, options) };
    }
    const { link } = this;
    try {
      // The oldest version, since the controller may run an older release.
      const response = await (
        await link.opening
      ).request(api, api.versions.min, request, this.attemptTimeoutMs);
      return (response as ResponseOf<ControllerApi>).errorCode === ErrorCode.NOT_CONTROLLER
        ? undefined
        : response;
    } catch (error) {
      if (!isConnectionError(error)) throw error;
      if (this.link === link) this.unlink();
      return undefined;
    }
  }

  private unlink(): void {
    this.link?.opening.then(
      (connection) => connection.close(),
      () => {},
    );
    this.link = undefined;
  }
}

function sizeBytesOf<A extends ControllerApi>(api: A, request: RequestInput<A>): number {
  return totalBytes(
    encodeRequest(api, { version: api.versions.min, correlationId: 0, clientId: null }, request),
  );
}

interface Outcome {
  readonly errorCode: number;
  readonly errorMessage: string | null;
}

/** What became of one item of a request whose items succeed or fail by themselves. */
export function outcomeAt<Each extends Outcome>(
  answer: { readonly ok: true; readonly reply: { readonly outcomes: readonly Each[] } } | Refusal,
  position: number,
): (Each & { readonly ok: true }) | Refusal {
  if (!answer.ok) return answer;
  const outcome = answer.reply.outcomes[position];
  if (outcome?.errorCode === ErrorCode.NONE) return { ...outcome, ok: true };
  return refusal(
    errorName(outcome?.errorCode ?? ErrorCode.UNKNOWN_SERVER_ERROR),
    outcome?.errorMessage ?? '',
  );
}

function toReply<A extends ControllerApi>(reply: ResponseOf<A>): ControllerReply<A> {
  const { errorCode, errorMessage } = reply as ResponseOf<ControllerApi>;
  return errorCode === ErrorCode.NONE
    ? { ok: true, reply }
    : refusal(errorName(errorCode), errorMessage ?? '');
}
