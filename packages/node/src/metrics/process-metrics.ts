import { Durations } from '@lograft/broker';
import { type Clock, every } from '@lograft/host';
import { histogram, type Metric, single } from './metric.ts';

const SAMPLE_INTERVAL_MS = 50;

/** How late a steady timer fires. Unlike Node's own monitor it is never reset, so any number of scrapers agree. */
export function watchEventLoop(clock: Clock): Durations {
  const delays = new Durations();
  let lastMs = clock.monotonicMs();
  every(clock, SAMPLE_INTERVAL_MS, () => {
    const nowMs = clock.monotonicMs();
    delays.add(Math.max(0, nowMs - lastMs - SAMPLE_INTERVAL_MS));
    lastMs = nowMs;
  });
  return delays;
}

/** Those that other Node programs have too go by the same names. */
export const processMetrics: readonly Metric<Durations>[] = [
  single('process_start_time_seconds', 'When the process started.', () => performance.timeOrigin / 1000),
  single('process_cpu_seconds_total', 'Processor time, user and system.', () => {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
  }),
  single('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss()),
  single(
    'nodejs_heap_size_used_bytes',
    "What is in use of JavaScript's heap.",
    () => process.memoryUsage().heapUsed,
  ),
  single(
    'nodejs_external_memory_bytes',
    'Buffers, and other memory outside that heap.',
    () => process.memoryUsage().external,
  ),
  histogram(
    'lograft_event_loop_delay_seconds',
    [],
    `How late a timer of ${SAMPLE_INTERVAL_MS} ms fires, since the first scrape.`,
    (delays) => [[{}, delays]],
  ),
];
