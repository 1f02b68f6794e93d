// Ledger topics against ISR topics, on the same three nodes: throughput, latency with a frozen node, and moving.
import { Admin } from '@lograft/client/node';
import { only } from '../test/support/admin.ts';
import { Cluster } from '../test/support/index.ts';
import { type Kind, KINDS, LedgerTrials } from './ledger-trials.ts';
import type { Load } from './load.ts';
import { type LedgersPlan, WORKLOAD } from './plan.ts';
import { type Summary, summariseEach } from './statistics.ts';
import { inTurn, say } from './turns.ts';

const BATCH_RECORDS = [1, 16];
const PRODUCE_SECONDS = 2;
const FIRST_TRIAL_RECORDS = 5000;
const MAX_MOVES = 3;

export interface LedgerMeasures {
  readonly throughput: { kind: Kind; batchRecords: number; mbPerSecond: Summary; cpuSecondsPerGb: Summary }[];
  readonly latency: { kind: Kind; isFrozen: boolean; p50Ms: Summary; p99Ms: Summary }[];
  readonly moves: { ledgerBytes: Summary; ms: Summary; addedBytes: Summary };
}

export async function measureLedgers(load: Load, plan: LedgersPlan): Promise<LedgerMeasures> {
  const cluster = await Cluster.start({ nodes: 3, storage: 'isr' });
  const admin = new Admin({ bootstrapServers: cluster.bootstrapServers });
  try {
    const trials = new LedgerTrials(cluster, admin, load);
    return {
      throughput: await measureThroughput(trials, plan),
      moves: await measureMoves(trials, plan),
      latency: await measureLatency(trials, plan),
    };
  } catch (cause) {
    throw new Error(`Lograft failed.\n${cluster.logTails(15)}`, { cause });
  } finally {
    await admin.close();
    await cluster.destroy();
  }
}

async function measureThroughput(
  trials: LedgerTrials,
  plan: LedgersPlan,
): Promise<LedgerMeasures['throughput']> {
  const entrants = BATCH_RECORDS.flatMap((batchRecords) =>
    (Object.keys(KINDS) as Kind[]).map((kind) => ({ kind, batchRecords, records: FIRST_TRIAL_RECORDS })),
  );
  const produce = async (entrant: (typeof entrants)[number]): ReturnType<LedgerTrials['produce']> => {
    const result = await trials.produce(entrant.kind, entrant.batchRecords, entrant.records);
    // So that trials last about as long, whatever the speed.
    entrant.records = Math.ceil((result.mbPerSecond * 1e6 * PRODUCE_SECONDS) / WORKLOAD.recordBytes);
    return result;
  };
  await takeTurns(entrants, plan.isQuick ? 1 : 2, produce);
  return takeTurns(entrants, plan.trials, produce);
}

async function measureLatency(trials: LedgerTrials, plan: LedgersPlan): Promise<LedgerMeasures['latency']> {
  const entrants = (['ledger', 'syncedIsr'] as const).flatMap((kind) =>
    [false, true].map((isFrozen) => ({ kind, isFrozen })),
  );
  return takeTurns(entrants, plan.trials, ({ kind, isFrozen }) => trials.latency(kind, isFrozen));
}

async function measureMoves(trials: LedgerTrials, plan: LedgersPlan): Promise<LedgerMeasures['moves']> {
  const sizes = [{ bytes: plan.isQuick ? 0.1e9 : 1e9 }];
  return only(await takeTurns(sizes, Math.min(plan.trials, MAX_MOVES), ({ bytes }) => trials.move(bytes)));
}

async function takeTurns<Entrant extends object, Measure extends string>(
  entrants: readonly Entrant[],
  rounds: number,
  run: (entrant: Entrant) => Promise<Record<Measure, number>>,
): Promise<(Entrant & Record<Measure, Summary>)[]> {
  const turns = entrants.map((entrant) => ({ entrant, results: [] as Record<Measure, number>[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { entrant, results } of inTurn(turns, round)) {
      const result = await run(entrant);
      results.push(result);
      const figures = Object.entries<number>(result).map(([name, value]) => `${name} ${value.toFixed(1)}`);
      say(`${JSON.stringify(entrant)}: ${figures.join(', ')}`);
    }
  }
  return turns.map(({ entrant, results }) => ({ ...entrant, ...summariseEach(results) }));
}
