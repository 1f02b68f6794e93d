// Mixed load on three nodes for a long time, with two ill-behaved clients through the middle third of it.
import { lineChart } from './charts.ts';
import { describeTrial } from './comparison/row-run.ts';
import { Trials } from './comparison/trials.ts';
import { Contender, MIB } from './contender.ts';
import { image, type Section } from './docs-page.ts';
import type { Environment } from './environment.ts';
import type { Load, PestTally, Tally } from './load.ts';
import type { SoakPlan } from './plan.ts';
import { counted, describeSetting, figure, spread, table, verdict } from './report.ts';
import { rowNamed, scaled } from './rows.ts';
import { median, summarise } from './statistics.ts';
import { say, stopwatch } from './turns.ts';

/** Each has a new topic, new connections and new producer ids every time, which a leak would keep. */
const MIX = [
  'baseline',
  '100b',
  'small-batches',
  'unbatched',
  'lz4',
  'sync',
  'groups',
  'latency-10000',
  'connections',
];
const TRANSACTIONS = { producers: 16, seconds: 2 };
const STREAM_RECORDS_PER_SECOND = 100;
const MEMORY_SAMPLES = 360;
const MOST_GROWTH = 1.1;
/** The flood is a client at full speed like the one that it disturbs, so a fair share is a half. */
const LEAST_SHARE = 0.25;
/** The retention bounds the disk that the flood takes, and spares the partition that is never read. */
const PEST_TOPIC = { configs: { 'segment.bytes': '16000000', 'retention.bytes': '64000000' }, records: 8000 };

interface Period extends Tally {
  /** MB/s, by workload. */
  readonly rates: Record<string, number[]>;
  /** Of the workload that has a fixed rate. */
  readonly p99sMs: number[];
}

export interface Soak {
  readonly seconds: number;
  readonly memory: { seconds: number; mibByNode: number[] }[];
  readonly before: Period;
  readonly pestered: Period;
  readonly after: Period;
  readonly pests: PestTally;
}

export async function measureSoak(load: Load, plan: SoakPlan): Promise<Soak> {
  const settings = { 'log.retention.check.interval.ms': 1000 };
  const cluster = await Contender.prepare(load, 'lograft', 3, { settings });
  return cluster.explaining(cluster.start().then(() => soak(cluster, plan))).finally(() => cluster.destroy());
}

async function soak(cluster: Contender, { minutes, scale }: SoakPlan): Promise<Soak> {
  const { load } = cluster;
  const [streamed, pestTopic] = [cluster.newTopic(), { ...cluster.newTopic(2), configs: PEST_TOPIC.configs }];
  for (const topic of [streamed, pestTopic]) await load.create(topic);
  await load.produce(pestTopic, PEST_TOPIC.records);
  await load.stream(streamed, { producers: 1, recordsPerSecond: STREAM_RECORDS_PER_SECOND });
  await load.progress();

  const elapsed = stopwatch();
  const memory: Soak['memory'] = [];
  const sample = async (): Promise<void> => {
    const usages = await Promise.all(cluster.pids.map((pid) => load.usage([pid])));
    memory.push({ seconds: elapsed(), mibByNode: usages.map(({ residentBytes }) => residentBytes / MIB) });
  };
  // A node that has gone fails the load itself.
  const sampler = setInterval(
    () => void sample().catch(() => {}),
    (minutes * 60_000) / MEMORY_SAMPLES,
  ).unref();
  const third = async (number: number): Promise<Period> => {
    const samples = { rates: {}, p99sMs: [] };
    do await cycle(cluster, scale, samples);
    while (elapsed() < (number * minutes * 60) / 3);
    return { ...samples, ...(await load.progress()) };
  };
  try {
    const before = await third(1);
    await load.pester(pestTopic);
    const pestered = await third(2);
    const pests = await load.stopPestering();
    if (pests.unreadFetches === 0 || pests.floodedRecords === 0)
      throw new Error(`The ill-behaved clients did not get through: ${JSON.stringify(pests)}`);
    const after = await third(3);
    for (const error of await load.finish()) say(error);
    return { seconds: elapsed(), memory, before, pestered, after, pests };
  } finally {
    clearInterval(sampler);
  }
}

async function cycle(
  cluster: Contender,
  scale: number,
  { rates, p99sMs }: Omit<Period, keyof Tally>,
): Promise<void> {
  const { load } = cluster;
  for (const name of MIX) {
    const row = scaled(rowNamed(name), scale);
    const trial = await new Trials(cluster, row, { scale, isMetered: false }).run();
    say(`${name}: ${describeTrial(trial)}`);
    for (const [phase, { mbPerSecond = NaN, p99Ms }] of Object.entries(trial)) {
      if (p99Ms !== undefined) p99sMs.push(p99Ms);
      else (rates[phase === 'flow' ? row.title : `${row.title}: ${phase}`] ??= []).push(mbPerSecond);
    }
  }
  const topic = cluster.newTopic();
  await load.create(topic);
  const { records } = await load.commit(topic, TRANSACTIONS.producers, TRANSACTIONS.seconds * scale);
  await load.verifyCommits(topic, records);
  await cluster.discard(topic);
}

export function soakSection(report: Soak & { environment: Environment }): Section {
  const { memory, seconds, before, pestered, after, pests } = report;
  const nodes = (memory[0]?.mibByNode ?? []).map((_, index) => ({
    name: `Node ${index + 1}`,
    points: memory.map((sample) => [sample.seconds / 60, sample.mibByNode[index] ?? NaN] as const),
  }));
  const memoryRows = nodes.map(({ name, points }) => {
    const sixths = [0, 1, 2, 3, 4, 5].map((sixth) =>
      median(
        points
          .filter(([minutes]) => Math.floor((6 * 60 * minutes) / seconds) === sixth)
          .map(([, mib]) => mib),
      ),
    );
    const growth = (sixths[5] ?? NaN) / (sixths[1] ?? NaN);
    return [name, ...sixths.map(figure), growth.toFixed(2), verdict(growth <= MOST_GROWTH)];
  });
  const rateRows = Object.entries(pestered.rates).map(([title, samples]) => {
    const calm = summarise([before, after].flatMap(({ rates }) => rates[title] ?? []));
    const share = median(samples) / calm.median;
    return [title, spread(calm), spread(summarise(samples)), share.toFixed(2), verdict(share >= LEAST_SHARE)];
  });
  const periods = [before, pestered, after];
  const title = 'Resident memory, MiB';
  const markdown = [
    [
      ...describeSetting(report.environment),
      `- Client: ${report.environment.client}.`,
      `- Load: for ${figure(seconds / 60)} minutes, three nodes take the workloads below and transactions in turn, each on a ` +
        `new topic and verified, beside a steady ${STREAM_RECORDS_PER_SECOND} records a second.`,
      `- In the middle third, one client sent ${counted(pests.unreadFetches, 'request')} for 1 MiB and read no reply, and another ` +
        `wrote ${counted(pests.floodedRecords, 'record')}, one to a request, without a pause. They lost ${counted(pests.redials, 'connection')}.`,
    ].join('\n'),
    image(title, 'soak.svg'),
    table(
      ['Median MiB in each sixth', '1', '2', '3', '4', '5', '6', '6 ÷ 2', `At most ${MOST_GROWTH}`],
      memoryRows,
    ),
    table(['MB/s', 'Undisturbed', 'Beside the two', 'Ratio', `At least ${LEAST_SHARE}`], rateRows),
    table(
      ['Measure', 'Before', 'Beside the two', 'After'],
      [
        [
          'End-to-end p99 at 10,000 records a second, ms',
          ...periods.map(({ p99sMs }) => spread(summarise(p99sMs))),
        ],
        [
          "The steady producer's slowest send, ms",
          ...periods.map(({ slowestSendMs }) => figure(slowestSendMs)),
        ],
        [
          'Its failed sends',
          ...periods.map(({ failedSends, sends }) => `${failedSends} of ${counted(sends, 'send')}`),
        ],
      ],
    ),
  ].join('\n\n');
  return { heading: 'Long mixed load', markdown, files: { 'soak.svg': lineChart(title, 'min', nodes) } };
}
