import { DiskError } from '@lograft/host';

export function isDiskFull(error: unknown): boolean {
  return error instanceof DiskError && (error.code === 'ENOSPC' || error.code === 'EDQUOT');
}

/** The log was closed or removed. */
export class LogClosedError extends Error {
  override readonly name = 'LogClosedError';
  readonly code = 'ELOGCLOSED';

  constructor(path: string) {
    super(`The log at ${path} is closed.`);
  }
}

/** A segment does not hold the bytes that were written to it. */
export class CorruptLogError extends Error {
  override readonly name = 'CorruptLogError';
  readonly code = 'ELOGCORRUPT';

  constructor(
    readonly path: string,
    readonly position: number,
    /** Cutting the log here removes the damage. */
    readonly offset: number,
    cause: string,
  ) {
    super(`The file ${path} is damaged at position ${position}: ${cause}.`);
  }
}
