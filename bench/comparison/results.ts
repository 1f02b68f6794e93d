// What a comparison measured, with every sample. The tables, the targets and the charts come from this alone.
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Environment } from '../environment.ts';
import type { Row } from '../rows.ts';
import type { WarmUp } from '../warm-up.ts';

export const RESULTS_FORMAT = 'lograft-benchmark-1';

/** `other` is a second build of Lograft, which takes Kafka's place. */
export type Side = 'lograft' | 'kafka' | 'other' | 'bare';

export const SIDE_NAMES: Record<Side, string> = {
  lograft: 'Lograft',
  kafka: 'Kafka',
  other: 'Other build',
  bare: 'Bare loop',
};

/** `flow` is a row's one transfer that is neither purely in nor out, and `ready` a wait for writes to be taken. */
export type Phase = 'produce' | 'consume' | 'flow' | 'ready';

/** A MB is 10^6 bytes and a GB 10^9, of record values before compression, however many copies are kept or read. */
export interface Figures {
  readonly mbPerSecond?: number;
  readonly cpuSecondsPerGb?: number;
  readonly clientCpuSecondsPerGb?: number;
  /** Of the largest node: its peak in a transfer, and at rest after a start. */
  readonly residentMib?: number;
  readonly p50Ms?: number;
  readonly p99Ms?: number;
  readonly seconds?: number;
  /** Until `lograft dev` is ready. */
  readonly devSeconds?: number;
}

export type Trial = Partial<Record<Phase, Figures>>;

export interface Outcome {
  warmUp?: WarmUp;
  readonly trials: Trial[];
  /** What the other side's idle cluster took during each trial. */
  readonly bystanderCores: number[];
  /** With one, none of the trials counts. */
  failure?: string;
}

export interface RowResult {
  /** As it ran. */
  readonly row: Row;
  readonly seconds: number;
  readonly outcomes: Partial<Record<Side, Outcome>>;
}

export interface Results {
  readonly format: typeof RESULTS_FORMAT;
  readonly environment: Environment & { readonly other?: string };
  /** A ratio is the first one's median over the second's. */
  readonly sides: readonly Side[];
  /** Reasons why the figures must not be quoted. */
  readonly notComparable: readonly string[];
  readonly plannedRows: readonly string[];
  readonly resumptions: number;
  readonly rows: RowResult[];
}

/** An interruption leaves the old file or the new. */
export async function saveResults(path: string, results: Results): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.new`, `${JSON.stringify(results)}\n`);
  await rename(`${path}.new`, path);
}

export async function loadResults(path: string): Promise<Results> {
  try {
    // The decoder drops a byte-order mark.
    const results = JSON.parse(new TextDecoder().decode(await readFile(path))) as Partial<Results> | null;
    if (results?.format !== RESULTS_FORMAT) throw new Error(`Its format is not ${RESULTS_FORMAT}.`);
    return results as Results;
  } catch (cause) {
    throw new Error(`${path} cannot be read as the results of a comparison.`, { cause });
  }
}
