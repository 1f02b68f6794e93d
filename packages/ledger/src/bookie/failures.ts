import { DiskError, OperatorError } from '@lograft/host';
import { LogClosedError } from '@lograft/storage';

export function ignoreDiskError(error: unknown): undefined {
  if (error instanceof DiskError) return undefined;
  throw error;
}

/** A read fails too if its log has been compacted away, or the bookie closed. */
export function ignoreUnreadable(error: unknown): undefined {
  return error instanceof LogClosedError ? undefined : ignoreDiskError(error);
}

export function refusal(path: string, fault: string): OperatorError {
  return new OperatorError(`The bookie's directory ${path} ${fault}.`);
}

/** For the steps of a start, which a failure of the disk ends. */
export function explained<Result>(path: string, task: Promise<Result>): Promise<Result> {
  return task.catch((error: unknown) => {
    if (!(error instanceof DiskError)) throw error;
    throw refusal(
      path,
      error.code === 'ELOCKED' ? 'is in use by another process' : `cannot be used: ${error.message}`,
    );
  });
}
