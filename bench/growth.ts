// What ten times as much of something costs a node, and what idle partitions cost a busy one.
import { setTimeout as sleep } from 'node:timers/promises';
import { atRest, Trials } from './comparison/trials.ts';
import { Contender, type ContenderOptions, MIB } from './contender.ts';
import type { Environment } from './environment.ts';
import type { Load, Topic } from './load.ts';
import type { GrowthPlan } from './plan.ts';
import { counted, describeSetting, figure, spread, table, verdict } from './report.ts';
import { rowNamed, scaled } from './rows.ts';
import { summarise, summariseEach, type Summary } from './statistics.ts';
import { inTurn, say, stopwatch } from './turns.ts';
import { warmUp } from './warm-up.ts';

const FACTOR = 10;
const RECORDS_PER_CONNECTION = 4;
const MEMORY_SAMPLE_MS = 50;
const IDLE = { partitions: 10_000, maxOpenFiles: 1024, leastShare: 0.8, megabytes: 300, warmUpSeconds: 30 };
/** Two runs of an empty node differ by about this much, so a smaller cost counts as this. */
const RESOLUTION = { seconds: 0.05, mib: 4 };

type Cost = Record<keyof typeof RESOLUTION, number>;

interface Dimension {
  readonly title: string;
  readonly small: number;
  /** Above the cost of an empty node, which is what it is given. */
  costOf(node: Contender, size: number, scale: number): Promise<Cost>;
}

const DIMENSIONS: readonly Dimension[] = [
  {
    title: 'Partitions: create, and write to each',
    small: 1000,
    costOf: (node, size) => costOfWork(node, () => node.load.create(node.newTopic(size))),
  },
  {
    title: `Connections: open, and send ${1 + RECORDS_PER_CONNECTION} records for each`,
    small: 500,
    costOf: (node, size) =>
      costOfWork(node, (topic) => node.load.produceSingly(topic, RECORDS_PER_CONNECTION * size, size)),
  },
  {
    title: 'Groups: join, sync, and commit 10 offsets',
    small: 1000,
    costOf: (node, size) => costOfWork(node, (topic) => node.load.formGroups(topic, size)),
  },
  {
    title: 'MB stored: restart after `kill -9`',
    small: 1000,
    async costOf(node, size, scale) {
      const [empty, full] = [await costOfRestart(node, 0, scale), await costOfRestart(node, size, scale)];
      return { seconds: full.seconds - empty.seconds, mib: full.mib - empty.mib };
    },
  },
];

export interface Growth {
  readonly trials: number;
  readonly dimensions: { title: string; sizes: number[]; costs: Record<keyof Cost, Summary>[] }[];
  readonly idlePartitions: number;
  /** MB/s of the one busy partition. */
  readonly busy: { brokers: number; alone: Summary; amongIdle: Summary }[];
}

export async function measureGrowth(load: Load, plan: GrowthPlan): Promise<Growth> {
  const { trials, scale } = plan;
  const growth: Growth = {
    trials,
    dimensions: [],
    idlePartitions: Math.ceil(IDLE.partitions * scale),
    busy: [],
  };
  for (const dimension of DIMENSIONS) {
    const { title } = dimension;
    const small = Math.ceil(dimension.small * scale);
    const turns = [small, FACTOR * small].map((size) => ({ size, costs: [] as Cost[] }));
    for (let round = 0; round < trials; round++) {
      for (const { size, costs } of inTurn(turns, round)) {
        const cost = await withCluster(load, 1, {}, (node) => dimension.costOf(node, size, scale));
        say(`${title}, ${size}: ${cost.seconds.toFixed(2)} s, ${cost.mib.toFixed(0)} MiB`);
        costs.push(cost);
      }
    }
    growth.dimensions.push({
      title,
      sizes: turns.map(({ size }) => size),
      costs: turns.map(({ costs }) => summariseEach(costs)),
    });
  }
  for (const brokers of [1, 3]) {
    const [alone, amongIdle]: [number[], number[]] = [[], []];
    // One cluster is up at a time, or the idle partitions of one would slow the other. A drift favours neither.
    for (const samples of [alone, amongIdle, amongIdle, alone]) {
      const idlePartitions = samples === alone ? 0 : growth.idlePartitions;
      const rates = await withCluster(load, brokers, { maxOpenFiles: IDLE.maxOpenFiles }, (cluster) =>
        ratesOfBusyPartition(cluster, idlePartitions, plan),
      );
      say(
        `${counted(brokers, 'broker')}, ${idlePartitions} idle partitions: ${spread(summarise(rates))} MB/s`,
      );
      samples.push(...rates);
    }
    growth.busy.push({ brokers, alone: summarise(alone), amongIdle: summarise(amongIdle) });
  }
  return growth;
}

async function ratesOfBusyPartition(
  cluster: Contender,
  idlePartitions: number,
  { trials, scale }: GrowthPlan,
): Promise<number[]> {
  const idle = idlePartitions > 0 ? cluster.newTopic(idlePartitions) : undefined;
  if (idle !== undefined) await cluster.load.create(idle).then(() => cluster.inSync(idle));
  const shape = {
    kind: 'produce',
    brokers: cluster.pids.length,
    partitions: 1,
    megabytes: IDLE.megabytes,
  } as const;
  const busy = new Trials(cluster, scaled({ ...rowNamed('small-batches'), ...shape }, scale), {
    scale,
    isMetered: true,
  });
  await warmUp(
    async () => ({ cpu: (await busy.run()).produce?.cpuSecondsPerGb ?? NaN }),
    IDLE.warmUpSeconds * scale,
  );
  const rates: number[] = [];
  while (rates.length < trials) rates.push((await busy.run()).produce?.mbPerSecond ?? NaN);
  if (idle !== undefined) await cluster.load.consume(idle, 0);
  return rates;
}

async function withCluster<Result>(
  load: Load,
  brokers: number,
  options: ContenderOptions,
  work: (cluster: Contender) => Promise<Result>,
): Promise<Result> {
  const cluster = await Contender.prepare(load, 'lograft', brokers, options);
  return cluster.explaining(cluster.start().then(() => work(cluster))).finally(() => cluster.destroy());
}

/** The empty node has one small topic, for the work to use. */
async function costOfWork(node: Contender, work: (topic: Topic) => Promise<unknown>): Promise<Cost> {
  const topic = node.newTopic();
  await node.load.create(topic);
  const { residentMib: emptyMib = NaN } = await atRest(node, 0);
  const elapsed = stopwatch();
  const done = work(topic).then(elapsed);
  let [seconds, peakBytes]: [number | undefined, number] = [undefined, 0];
  while (seconds === undefined) {
    seconds = await Promise.race([done, sleep(MEMORY_SAMPLE_MS, undefined)]);
    peakBytes = Math.max(peakBytes, (await node.usage()).residentBytes);
  }
  await node.load.consume(topic, 0);
  return { seconds, mib: peakBytes / MIB - emptyMib };
}

async function costOfRestart(node: Contender, megabytes: number, scale: number): Promise<Cost> {
  const trials = new Trials(node, { ...rowNamed('restart-1gb'), megabytes }, { scale, isMetered: false });
  const { seconds = NaN, residentMib: mib = NaN } = (await trials.run()).ready ?? {};
  await trials.finish();
  return { seconds, mib };
}

export function growthToMarkdown(report: Growth & { environment: Environment }): string {
  const costRows = report.dimensions.flatMap(({ title, sizes, costs }) =>
    (['seconds', 'mib'] as const).map((measure) => {
      const [small = NaN, large = NaN] = costs.map((cost) =>
        Math.max(RESOLUTION[measure], cost[measure].median),
      );
      return [
        title,
        sizes.map((size) => size.toLocaleString('en-US')).join(' and '),
        measure === 'mib' ? 'MiB' : 'Seconds',
        ...costs.map((cost) => spread(cost[measure])),
        figure(large / small),
        verdict(large / small <= FACTOR),
      ];
    }),
  );
  const busyRows = report.busy.map(({ brokers, alone, amongIdle }) => {
    const share = amongIdle.median / alone.median;
    return [
      counted(brokers, 'broker'),
      spread(alone),
      spread(amongIdle),
      share.toFixed(2),
      verdict(share >= IDLE.leastShare),
    ];
  });
  return [
    [
      ...describeSetting(report.environment),
      `- Client: ${report.environment.client}.`,
      `- Figures: median (least to most) of ${counted(report.trials, 'trial')}.`,
    ].join('\n'),
    `Each trial has a new node, and its costs are counted above the empty node's. In a ratio, a cost under ` +
      `${RESOLUTION.seconds} s or ${RESOLUTION.mib} MiB counts as that much.`,
    table(['Work', 'Sizes', 'Cost', 'Small', 'Ten times', 'Ratio', `At most ${FACTOR}`], costRows, 3),
    `One partition takes 16 KiB batches at full speed. Each node may open ${figure(IDLE.maxOpenFiles)} files. Each figure is from two clusters.`,
    table(
      [
        'MB/s',
        'Alone',
        `Among ${counted(report.idlePartitions, 'idle partition')}`,
        'Ratio',
        `At least ${IDLE.leastShare}`,
      ],
      busyRows,
    ),
  ].join('\n\n');
}
