import { parentPort, Worker } from 'node:worker_threads';
import { messageOf } from '../errors.ts';
import type { Job, Work } from '../work.ts';
import type { Lifetime } from './lifetime.ts';

/** An idle thread still holds tens of megabytes. */
const IDLE_EXIT_MS = 10_000;

type Outcome = { output: unknown } | { failure: string };

/** The body of the worker script. */
export function serveJobs(jobs: readonly Job<never, unknown>[]): void {
  const run = (name: string, input: never): Outcome => {
    try {
      const job = jobs.find((candidate) => candidate.name === name);
      return job ? { output: job.run(input) } : { failure: `the worker has no job named ${name}` };
    } catch (error) {
      return { failure: messageOf(error) };
    }
  };
  parentPort?.on('message', ({ name, input }: { name: string; input: never }) => {
    parentPort?.postMessage(run(name, input));
  });
}

/** A view would take the whole of its buffer across threads, and a batch's is the request that it came in. */
function compact(input: unknown): unknown {
  if (input instanceof Uint8Array) return new Uint8Array(input);
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return input;
  return Object.fromEntries(Object.entries(input).map(([key, value]) => [key, compact(value)]));
}

/** Runs jobs on one thread, started on demand. One job at a time, so that only one input is ever copied. */
export class NodeWork implements Work {
  private worker: Worker | undefined;
  private idleExit: NodeJS.Timeout | undefined;
  private lastJob: Promise<unknown> = Promise.resolve();

  /** Without a script, jobs run on the calling thread. */
  constructor(
    private readonly lifetime: Lifetime,
    private readonly script: URL | undefined,
  ) {
    lifetime.own(() => this.stopWorker());
  }

  run<Input, Output>(job: Job<Input, Output>, input: Input): Promise<Output> {
    const { script } = this;
    const start = async (): Promise<Output> =>
      script ? ((await this.runOnWorker(script, job.name, input)) as Output) : job.run(input);
    const result = this.lastJob.then(() => this.lifetime.perform(start));
    this.lastJob = result.catch(() => {});
    return result;
  }

  private async runOnWorker(script: URL, name: string, input: unknown): Promise<unknown> {
    clearTimeout(this.idleExit);
    // The program's own flags may load its code again, or not suit a file at all, as `--input-type` does not.
    const worker = (this.worker ??= new Worker(script, { execArgv: [] }));
    try {
      const outcome = await new Promise<Outcome>((resolve, reject) => {
        worker.ref();
        worker
          .once('message', resolve)
          .once('error', reject)
          .once('exit', () => reject(new Error('the worker thread exited')));
        worker.postMessage({ name, input: compact(input) });
      }).catch((error: unknown) => {
        this.stopWorker();
        throw error;
      });
      if ('failure' in outcome) throw new Error(outcome.failure);
      return outcome.output;
    } finally {
      worker.removeAllListeners('error').removeAllListeners('exit').unref();
      this.idleExit = setTimeout(() => this.stopWorker(), IDLE_EXIT_MS).unref();
    }
  }

  private stopWorker(): void {
    clearTimeout(this.idleExit);
    void this.worker?.terminate();
    this.worker = undefined;
  }
}
