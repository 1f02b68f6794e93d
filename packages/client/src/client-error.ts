import { messageOf } from '@lograft/host';
import { ErrorCode, type ErrorName, errorName } from '@lograft/protocol';
import type { RecordMetadata } from './producer/producer-record.ts';

/** A broker's refusal keeps Kafka's name. The other codes arise in the client. */
export type ClientErrorCode =
  | Exclude<ErrorName, 'NONE'>
  | 'BROKER_UNREACHABLE'
  | 'BUFFER_FULL'
  | 'CLIENT_CLOSED'
  | 'DESERIALIZATION_FAILED'
  | 'INTERNAL_ERROR'
  | 'INVALID_ARGUMENT'
  | 'INVALID_RESPONSE'
  | 'LOG_TRUNCATED'
  | 'NO_OFFSET'
  | 'PARTITION_NOT_ASSIGNED'
  | 'SECURITY_PROTOCOL_MISMATCH'
  | 'SERIALIZATION_FAILED'
  | 'TLS_FAILED'
  | 'TRANSACTION_ABORTED'
  | 'TRANSACTION_IN_DOUBT'
  | 'UNKNOWN_PARTITION';

/** Some of these pass only because whoever meets them first resets an offset or a sequence. */
const TRANSIENT: ReadonlySet<ClientErrorCode> = new Set([
  'BROKER_NOT_AVAILABLE',
  'BROKER_UNREACHABLE',
  'BUFFER_FULL',
  'CONCURRENT_TRANSACTIONS',
  'COORDINATOR_LOAD_IN_PROGRESS',
  'COORDINATOR_NOT_AVAILABLE',
  'FENCED_LEADER_EPOCH',
  'INVALID_RESPONSE',
  'KAFKA_STORAGE_ERROR',
  'LEADER_NOT_AVAILABLE',
  'LISTENER_NOT_FOUND',
  'NETWORK_EXCEPTION',
  'NOT_CONTROLLER',
  'NOT_COORDINATOR',
  'NOT_ENOUGH_REPLICAS',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'NOT_LEADER_OR_FOLLOWER',
  'OFFSET_NOT_AVAILABLE',
  'OFFSET_OUT_OF_RANGE',
  'OUT_OF_ORDER_SEQUENCE_NUMBER',
  'REBALANCE_IN_PROGRESS',
  'REPLICA_NOT_AVAILABLE',
  'REQUEST_TIMED_OUT',
  'THROTTLING_QUOTA_EXCEEDED',
  'UNKNOWN_LEADER_EPOCH',
  'UNKNOWN_PRODUCER_ID',
  'UNKNOWN_TOPIC_ID',
  'UNKNOWN_TOPIC_OR_PARTITION',
  'UNSTABLE_OFFSET_COMMIT',
] as const);

/** Every failure that a caller sees. The code is stable, and the message is one sentence. */
export class ClientError extends Error {
  override readonly name = 'ClientError';
  /** The call may have taken effect all the same: a record that is sent again may be stored twice. */
  readonly isOutcomeUnknown: boolean;
  /** The same call may succeed later, and is safe to make: the one that failed had no effect. */
  readonly isRetriable: boolean;
  /** Only from `sendMany`: what became of each record. */
  declare readonly results?: readonly (RecordMetadata | ClientError)[];

  constructor(
    readonly code: ClientErrorCode,
    message: string,
    options: { readonly cause?: unknown; readonly isOutcomeUnknown?: boolean } = {},
  ) {
    super(message, options);
    this.isOutcomeUnknown = options.isOutcomeUnknown ?? false;
    // An offset that has left the log does not come back, though a consumer may move on from it.
    this.isRetriable = TRANSIENT.has(code) && code !== 'OFFSET_OUT_OF_RANGE' && !this.isOutcomeUnknown;
  }
}

/** A failure that the client itself does not retry, whatever its code. */
export class FinalError extends ClientError {}

/** Whether the client itself tries again. */
export function isRetriable(error: unknown): error is ClientError {
  return error instanceof ClientError && !(error instanceof FinalError) && TRANSIENT.has(error.code);
}

/** Keeps the code of the last failure, which says more than that time ran out. */
export function gaveUp(action: string, timeoutMs: number, last: ClientError | undefined): FinalError {
  const summary = `Could not ${action} within ${timeoutMs} ms`;
  if (last === undefined) return new FinalError('REQUEST_TIMED_OUT', `${summary}.`);
  return new FinalError(last.code, `${summary}: ${reasonOf(last)}`, { cause: last });
}

/** The message, as the end of another sentence. */
export function reasonOf({ message }: ClientError): string {
  return message.replace(/^[A-Z](?=[a-z ])/, (initial) => initial.toLowerCase());
}

/** The same failure, for a call that a broker may have carried out. */
export function withUnknownOutcome(error: ClientError): FinalError {
  return new FinalError(error.code, error.message, { cause: error.cause ?? error, isOutcomeUnknown: true });
}

/** Anything but a `ClientError` is a bug of ours. */
export function asClientError(error: unknown): ClientError {
  if (error instanceof ClientError) return error;
  return new FinalError('INTERNAL_ERROR', `The client has failed (${messageOf(error)}).`, { cause: error });
}

export function invalidArgument(message: string): ClientError {
  return new ClientError('INVALID_ARGUMENT', message);
}

/** For a step that is worth trying and not worth failing for. */
export function ignoreClientError(error: unknown): undefined {
  if (!(error instanceof ClientError)) throw error;
}

export function closedError(): ClientError {
  return new ClientError('CLIENT_CLOSED', 'The client is closed.');
}

export interface Outcome {
  readonly errorCode: number;
  readonly errorMessage?: string | null;
}

/** The refusal in a part of a response, if there is one. `subject` reads like `topic "orders"`. */
export function refusalIn(outcome: Outcome | undefined, subject: string): ClientError | undefined {
  if (outcome === undefined) return omitted(subject);
  const code = errorName(outcome.errorCode);
  if (code === 'NONE') return undefined;
  // Kafka's own words for this do not name the topic.
  if (code === 'UNKNOWN_TOPIC_OR_PARTITION') return new ClientError(code, `The broker knows no ${subject}.`);
  // Nor do those for a denial name anything.
  if (code === 'CLUSTER_AUTHORIZATION_FAILED')
    return new ClientError(code, `Access to the cluster is not authorized, in a request about ${subject}.`);
  if (code.endsWith('_AUTHORIZATION_FAILED'))
    return new ClientError(code, `Access to ${subject} is not authorized.`);
  const said = oneLine(outcome.errorMessage ?? '');
  if (said) return new ClientError(code, said.endsWith('.') ? said : `${said}.`);
  const name = ErrorCode[code] === outcome.errorCode ? code : `error ${outcome.errorCode}`;
  return new ClientError(code, `The broker answered ${name} for ${subject}.`);
}

/** What a broker says is not trusted to be one line, or short. */
export function oneLine(said: string): string {
  return said
    .slice(0, 1000)
    .replace(/\p{Cc}+/gu, ' ')
    .trim();
}

/** For a request about several kinds of resource: the one that was denied, if it is among `labels`. */
export function deniedOne(
  outcome: Outcome | undefined,
  labels: Partial<Record<'TOPIC' | 'GROUP' | 'TRANSACTIONAL_ID', string | undefined>>,
): string | undefined {
  const code = errorName(outcome?.errorCode ?? ErrorCode.NONE);
  return Object.entries(labels).find(([type]) => code === `${type}_AUTHORIZATION_FAILED`)?.[1];
}

/** Gives a part of a response if it is there and reports success, and throws otherwise. */
export function accepted<Part extends Outcome>(part: Part | undefined, subject: string): Part {
  if (part?.errorCode === ErrorCode.NONE) return part;
  throw refusalIn(part, subject) ?? omitted(subject);
}

function omitted(subject: string): ClientError {
  return new ClientError('INVALID_RESPONSE', `The broker's answer leaves out ${subject}.`);
}
