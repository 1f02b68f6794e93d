// The three ways in which a transaction fails to commit, as its caller hears of them.
import { type ClientError, type ClientErrorCode, FinalError, reasonOf } from '../../client-error.ts';

/** What a write meets when the coordinator has ended its transaction. The next one may well succeed. */
const ENDED_BY_COORDINATOR: readonly ClientErrorCode[] = [
  'INVALID_PRODUCER_EPOCH',
  'INVALID_TXN_STATE',
  'TRANSACTION_ABORTABLE',
];

/** A send's outcome may be unknown, but that of its transaction is not: it was never asked to commit. */
export function aborted(cause: ClientError): ClientError {
  const error = new FinalError('TRANSACTION_ABORTED', `The transaction was aborted: ${reasonOf(cause)}`, {
    cause,
  });
  // The same sends would fill the buffer again.
  const isTransient = cause.code !== 'BUFFER_FULL' && new FinalError(cause.code, '').isRetriable;
  return Object.assign(error, { isRetriable: isTransient || ENDED_BY_COORDINATOR.includes(cause.code) });
}

/** `label` reads like `transactional id "billing"`. */
export function fenced(label: string, cause: ClientError): ClientError {
  const message =
    cause.code === 'INVALID_PRODUCER_ID_MAPPING'
      ? `This producer has lost ${label}, which has expired or gone to another.`
      : `This producer has lost ${label}: another has taken it over, or the coordinator has ended its transaction.`;
  return new FinalError('PRODUCER_FENCED', message, { cause });
}

export function inDoubt(cause: ClientError): ClientError {
  const message = `It is unknown whether the transaction was committed: ${reasonOf(cause)}`;
  return new FinalError('TRANSACTION_IN_DOUBT', message, { cause, isOutcomeUnknown: true });
}
