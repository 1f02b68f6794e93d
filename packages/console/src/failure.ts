import { ClientError } from '@lograft/client';
import { OperatorError } from '@lograft/host';

type Status = 400 | 401 | 403 | 404 | 409 | 413 | 415 | 429 | 503;

/** A call's "no". Its message is shown to the user. */
export class CallError extends Error {
  constructor(
    readonly status: Status,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function badInput(message: string): CallError {
  return new CallError(400, 'INVALID_ARGUMENT', message);
}

const MISSING = /^(?:UNKNOWN_TOPIC_OR_PARTITION|UNKNOWN_PARTITION|GROUP_ID_NOT_FOUND)$/;
const INVALID = /^(?:INVALID_(?!RESPONSE)|MESSAGE_TOO_LARGE|RECORD_LIST_TOO_LARGE)/;
const SILENT = /^(?:BROKER_UNREACHABLE|CLIENT_CLOSED|REQUEST_TIMED_OUT|NOT_ENOUGH_REPLICAS_AFTER_APPEND)$/;

/** Undefined for a bug. */
export function asCallError(error: unknown): CallError | undefined {
  if (error instanceof CallError) return error;
  if (error instanceof OperatorError) return new CallError(409, 'INVALID_REQUEST', error.message);
  if (!(error instanceof ClientError)) return undefined;
  const doubt = error.isOutcomeUnknown ? ' If this was a change, it may have been made all the same.' : '';
  return new CallError(statusOf(error), error.code, error.message + doubt);
}

function statusOf({ code, isRetriable, isOutcomeUnknown }: ClientError): Status {
  if (code.endsWith('_AUTHORIZATION_FAILED')) return 403;
  if (MISSING.test(code)) return 404;
  if (INVALID.test(code)) return 400;
  return isRetriable || isOutcomeUnknown || SILENT.test(code) ? 503 : 409;
}
