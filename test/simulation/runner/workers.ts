// Seeds run in child processes, because only another process can notice an endless loop of microtasks.
import { type ChildProcess, fork } from 'node:child_process';
import type { Failure, SeedResult } from '../simulator/run-seed.ts';

const WATCHDOG_MS = 120_000;
/** A run makes much short-lived garbage, and the other cores are busy with runs of their own. */
const NODE_FLAGS = ['--min-semi-space-size=32', '--max-semi-space-size=32', '--single-threaded-gc'];

export type TimedResult = SeedResult & { readonly cpuMs: number };

/** A seed whose worker hung or died has nothing to show but that. */
export type Outcome =
  | TimedResult
  | { readonly seed: number; readonly failure: Failure; readonly trace: undefined };

interface Campaign {
  readonly script: string;
  readonly workerCount: number;
  /** For a replay, which also maps stack traces to the sources. */
  readonly wantsTrace?: boolean;
  /** Undefined when there are no more. */
  nextSeed(): number | undefined;
  onOutcome(outcome: Outcome): void;
}

/** An interrupt lets the seeds in hand finish. Says whether the campaign ran to its end. */
export async function runSeeds(campaign: Campaign): Promise<boolean> {
  let isInterrupted = false;
  const interrupt = () => (isInterrupted = true);
  const nextSeed = () => (isInterrupted ? undefined : campaign.nextSeed());
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  await Promise.all(Array.from({ length: campaign.workerCount }, () => work({ ...campaign, nextSeed })));
  process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  return !isInterrupted;
}

async function work(campaign: Campaign): Promise<void> {
  const { script, wantsTrace = false } = campaign;
  const execArgv = wantsTrace ? [...NODE_FLAGS, '--enable-source-maps'] : NODE_FLAGS;
  let worker: ChildProcess | undefined;
  try {
    for (let seed = campaign.nextSeed(); seed !== undefined; seed = campaign.nextSeed()) {
      if (!worker?.connected) worker = fork(script, { execArgv });
      campaign.onOutcome(await runOne(worker, seed, wantsTrace));
    }
  } finally {
    worker?.kill('SIGKILL');
  }
}

function runOne(worker: ChildProcess, seed: number, wantsTrace: boolean): Promise<Outcome> {
  return new Promise((resolve) => {
    let detail = 'its worker died';
    const watchdog = setTimeout(() => {
      detail = `it was still running after ${WATCHDOG_MS / 1000} s`;
      worker.kill('SIGKILL');
    }, WATCHDOG_MS);
    const finish = (outcome: Outcome) => {
      clearTimeout(watchdog);
      worker.off('message', finish).off('close', onClose);
      resolve(outcome);
    };
    const onClose = () => finish({ seed, failure: { invariant: undefined, detail }, trace: undefined });
    worker.on('message', finish).on('close', onClose).send({ seed, wantsTrace });
  });
}
