import type { Job } from '@lograft/host';
import { compressJob } from './batch-builder.ts';
import { repackJob } from './batch-filter.ts';
import { checkJob } from './check-records.ts';
import { findJob, inflateJob } from './read-records.ts';

/** What a worker thread must serve. */
export const recordJobs: readonly Job<never, unknown>[] = [
  checkJob,
  findJob,
  inflateJob,
  compressJob,
  repackJob,
];
