import type { Contender } from './contender.ts';
import type { Load, Transfer } from './load.ts';
import { type TrialSize, WORKLOAD } from './plan.ts';

const MEMORY_SAMPLE_INTERVAL_MS = 250;
export const MIB = 1024 * 1024;

/** A MB is 10^6 bytes and a GB 10^9, of record values, counted once however many copies are kept. */
export interface Trial {
  readonly produceMbPerSecond: number;
  readonly produceCpuSecondsPerGb: number;
  readonly produceClientCpuSecondsPerGb: number;
  readonly consumeMbPerSecond: number;
  readonly consumeCpuSecondsPerGb: number;
  readonly consumeClientCpuSecondsPerGb: number;
  readonly latencyP50Ms: number;
  readonly latencyP99Ms: number;
  readonly latencyCpuSecondsPerGb: number;
  readonly loadedMib: number;
}

/** Latency, produce and consume on a fresh topic. Latency goes first, while no dirty pages wait for the disk. */
export async function runTrial(load: Load, contender: Contender, size: TrialSize): Promise<Trial> {
  const topic = contender.newTopic();
  await load.create(topic);
  await contender.quiet();

  const meter = <Result extends Transfer>(phase: () => Promise<Result>): Promise<Result & Cost> =>
    measure(load, contender, phase);
  const latency = await meter(() =>
    load.latency(topic, WORKLOAD.latencyRecordsPerSecond, size.latencySeconds),
  );

  // Memory is sampled only from here on, where waking for it delays no timed record.
  let peakBytes = 0;
  const sampler = setInterval(() => {
    contender.usage().then(
      ({ residentBytes }) => (peakBytes = Math.max(peakBytes, residentBytes)),
      () => {}, // A node that has gone fails the phase itself.
    );
  }, MEMORY_SAMPLE_INTERVAL_MS);
  try {
    const produce = await meter(() =>
      load.produce(topic, Math.round(size.produceBytes / WORKLOAD.recordBytes)),
    );
    await load.check(topic);
    const consume = await meter(() => load.consume(topic, size.consumeSeconds));
    const loadedMib = peakBytes / MIB;
    await contender.discard(topic);
    return {
      produceMbPerSecond: produce.mbPerSecond,
      produceCpuSecondsPerGb: produce.cpuSecondsPerGb,
      produceClientCpuSecondsPerGb: produce.clientCpuSecondsPerGb,
      consumeMbPerSecond: consume.mbPerSecond,
      consumeCpuSecondsPerGb: consume.cpuSecondsPerGb,
      consumeClientCpuSecondsPerGb: consume.clientCpuSecondsPerGb,
      latencyP50Ms: latency.p50Ms,
      latencyP99Ms: latency.p99Ms,
      latencyCpuSecondsPerGb: latency.cpuSecondsPerGb,
      loadedMib,
    };
  } finally {
    clearInterval(sampler);
  }
}

interface Cost {
  readonly mbPerSecond: number;
  readonly cpuSecondsPerGb: number;
  readonly clientCpuSecondsPerGb: number;
}

/** The brokers are charged until they fall quiet, so putting work off earns nothing. */
async function measure<Result extends Transfer>(
  load: Load,
  contender: Contender,
  phase: () => Promise<Result>,
): Promise<Result & Cost> {
  const [brokersBefore, clientBefore] = [await contender.usage(), await load.usage([load.pid])];
  const result = await phase();
  const [clientAfter, brokersAfter] = [await load.usage([load.pid]), await contender.quiet()];
  const gb = (result.records * WORKLOAD.recordBytes) / 1e9;
  return {
    ...result,
    mbPerSecond: (gb * 1000) / result.seconds,
    cpuSecondsPerGb: (brokersAfter.cpuSeconds - brokersBefore.cpuSeconds) / gb,
    clientCpuSecondsPerGb: (clientAfter.cpuSeconds - clientBefore.cpuSeconds) / gb,
  };
}
