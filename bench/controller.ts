// What the controller costs as the cluster's partitions grow to their limit, on nodes that do nothing else.
import { Admin } from '@lograft/client/node';
import { Cluster, waitFor } from '../test/support/index.ts';
import { residentMebibytes } from '../test/support/resident-memory.ts';
import type { Environment } from './environment.ts';
import { describeSetting, figure, table } from './report.ts';
import { say, stopwatch } from './turns.ts';

const PARTITION_COUNTS = [1000, 10_000, 100_000];
const PARTITIONS_PER_TOPIC = 100;
const VOTERS = [1, 2, 3];
/** One holds every partition. The other holds none, and tells what the controller has decided. */
const [HOLDER, WITNESS] = [4, 5];
const CALLERS = 8;
const DECISIONS_SECONDS = 5;
const PATIENCE_MS = 300_000;

interface Size {
  readonly partitions: number;
  readonly decisionsPerSecond: number;
  readonly residentMebibytes: number;
  readonly fencingSeconds: number;
}

export async function measureController(): Promise<Size[]> {
  const sizes: Size[] = [];
  for (const partitions of PARTITION_COUNTS) {
    say(`A cluster of ${partitions} partitions.`);
    const cluster = await Cluster.start({
      nodes: [
        ...VOTERS.map(() => ({ roles: ['controller'] as const })),
        { roles: ['broker'] },
        { roles: ['broker'] },
      ],
    });
    sizes.push(await measure(cluster, partitions).finally(() => cluster.destroy()));
  }
  return sizes;
}

async function measure(cluster: Cluster, partitions: number): Promise<Size> {
  const connect = (): Admin =>
    new Admin({ bootstrapServers: cluster.node(WITNESS).address, timeoutMs: PATIENCE_MS });
  const admin = connect();
  const callers = Array.from({ length: CALLERS }, connect);
  try {
    const topics = Array.from({ length: partitions / PARTITIONS_PER_TOPIC }, (_, index) => `topic-${index}`);
    const assignment = Array.from({ length: PARTITIONS_PER_TOPIC }, () => [HOLDER]);
    const last = topics.slice(-1);
    for (const name of topics) await admin.createTopic({ name, assignment });
    // The holder answers for the last topic once it has opened its logs.
    for (const name of last) await admin.listOffsets(name, 'latest');

    await decisionsPerSecond(callers);
    const rate = await decisionsPerSecond(callers);
    const seconds = stopwatch();
    await cluster.node(HOLDER).kill();
    await waitFor('the dead broker to lose the last topic', () => admin.describeTopics(last), {
      until: ([topic]) => topic?.partitions.every(({ leader }) => leader === undefined) ?? false,
      timeoutMs: PATIENCE_MS,
    });
    const fencingSeconds = seconds();
    const resident = await Promise.all(VOTERS.map((id) => residentMebibytes(cluster.node(id).pid)));
    return { partitions, decisionsPerSecond: rate, residentMebibytes: Math.max(...resident), fencingSeconds };
  } finally {
    await Promise.all([admin, ...callers].map((client) => client.close()));
  }
}

async function decisionsPerSecond(callers: readonly Admin[]): Promise<number> {
  const seconds = stopwatch();
  let count = 0;
  await Promise.all(
    callers.map(async (caller, index) => {
      for (; seconds() < DECISIONS_SECONDS; count++)
        await caller.alterConfigs({ topic: `topic-${index}` }, { 'retention.ms': 1e9 + count });
    }),
  );
  return count / seconds();
}

export function controllerToMarkdown({
  environment,
  sizes,
}: {
  environment: Environment;
  sizes: readonly Size[];
}): string {
  return [
    ...describeSetting(environment),
    `- Cluster: three controllers and two brokers. One broker holds every partition, in topics of ${PARTITIONS_PER_TOPIC}.`,
    `- Load: ${CALLERS} clients each change a topic's setting, again and again, for ${DECISIONS_SECONDS} s after as long a warm-up. Then that broker is killed.`,
    '- Figures: one trial of each size.',
    '',
    table(
      [
        'Partitions',
        'Decisions a second',
        'Seconds until no partition has the dead leader',
        'MiB of a controller afterwards',
      ],
      sizes.map((size) => [
        size.partitions.toLocaleString('en-US'),
        ...[size.decisionsPerSecond, size.fencingSeconds, size.residentMebibytes].map(figure),
      ]),
      0,
    ),
  ].join('\n');
}
