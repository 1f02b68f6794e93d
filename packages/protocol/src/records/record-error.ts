export type RecordErrorCode = 'CORRUPT_MESSAGE' | 'INVALID_RECORD' | 'UNSUPPORTED_COMPRESSION_TYPE';

/** The only error that bad bytes in a batch can raise. `code` is what a broker answers to their producer. */
export class RecordError extends Error {
  override readonly name = 'RecordError';

  constructor(
    readonly code: RecordErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export class InflationLimitError extends RecordError {
  constructor(maxBytes: number) {
    super('INVALID_RECORD', `The batch inflates to more than ${maxBytes} bytes.`);
  }
}

export function undecodable(codec: string, reason: string): RecordError {
  return new RecordError('CORRUPT_MESSAGE', `The batch's ${codec} data cannot be read: ${reason}.`);
}

/** A `RecordError` as plain data, which can cross threads. */
export interface RecordRefusal {
  readonly ok: false;
  readonly error: RecordErrorCode;
  readonly message: string;
}

export function refusalOf(error: unknown): RecordRefusal {
  if (!(error instanceof RecordError)) throw error;
  return { ok: false, error: error.code, message: error.message };
}
