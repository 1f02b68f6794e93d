// Lograft against Apache Kafka, with equal settings and one outside client. However this process ends, the
// test support's reaper ends the processes that it started and removes their data.
import { mkdir } from 'node:fs/promises';
import { compare, type Comparison } from './compare.ts';
import { timeDevStart } from './dev-start.ts';
import { checkDiskSpace, describeEnvironment } from './environment.ts';
import { Load } from './load.ts';
import { parsePlan, type Plan, USAGE, WORKLOAD } from './plan.ts';
import { type Report, toMarkdown } from './report.ts';
import { summarise } from './statistics.ts';

async function benchmark(load: Load, plan: Plan): Promise<Report> {
  const environment = await describeEnvironment(load, plan.products);
  const devSeconds: number[] = [];
  if (plan.products.includes('lograft')) {
    while (devSeconds.length < plan.trials) devSeconds.push(await timeDevStart());
  }
  const clusters: Comparison[] = [];
  for (const cluster of plan.clusters) clusters.push(await compare(load, plan, cluster));
  return {
    environment,
    workload: WORKLOAD,
    trials: plan.trials,
    starts: plan.starts,
    notComparable: [
      ...(plan.isQuick ? ['a quick run has short trials, and leaves the brokers cold'] : []),
      ...(plan.profileDirectory === undefined ? [] : ['Lograft ran under the profiler']),
    ],
    clusters,
    devReadySeconds: devSeconds.length === 0 ? undefined : summarise(devSeconds),
  };
}

async function main(): Promise<void> {
  const plan = parsePlan(process.argv.slice(2));
  if (plan === undefined) return console.log(USAGE);
  await checkDiskSpace();
  if (plan.profileDirectory !== undefined) await mkdir(plan.profileDirectory, { recursive: true });
  console.error('Preparing the client and the brokers. The first run fetches and builds them.');
  const load = await Load.start();
  try {
    const report = await benchmark(load, plan);
    console.log(plan.isJson ? JSON.stringify(report, undefined, 2) : toMarkdown(report));
  } finally {
    await load.stop();
  }
}

try {
  await main();
} catch (error) {
  for (let cause: unknown = error; cause instanceof Error; cause = cause.cause) console.error(cause.message);
  process.exitCode = 1;
}
