// Lograft against Apache Kafka, with equal settings and one outside client. However this process ends, the
// test support's reaper ends the processes that it started and removes their data.
import { mkdir } from 'node:fs/promises';
import { recoveryToMarkdown, steadinessToMarkdown } from './availability-report.ts';
import { clientsToMarkdown } from './clients/clients-report.ts';
import { compareClients } from './clients/compare-clients.ts';
import { compactionToMarkdown, measureCompaction } from './compaction.ts';
import { compare, type Comparison } from './compare.ts';
import { timeDevStart } from './dev-start.ts';
import { checkDiskSpace, describeBrokers, describeEnvironment, type Environment } from './environment.ts';
import { ledgersToMarkdown } from './ledgers-report.ts';
import { measureLedgers } from './ledgers.ts';
import { Load } from './load.ts';
import { type ClientsPlan, parsePlan, type Plan, type SpeedPlan, USAGE, WORKLOAD } from './plan.ts';
import { measureRecovery } from './recovery.ts';
import { type Report, toMarkdown } from './report.ts';
import { summarise } from './statistics.ts';
import { measureSteadiness } from './steady.ts';
import { measureTestClusters, testClustersToMarkdown } from './testing/test-clusters.ts';
import { transactionsToMarkdown } from './transactions-report.ts';
import { measureTransactions } from './transactions.ts';

function caveatsOf({
  isQuick,
  profileDirectory,
}: {
  isQuick: boolean;
  profileDirectory?: string | undefined;
}): string[] {
  return [
    ...(isQuick ? ['a quick run has short trials, and leaves the brokers cold'] : []),
    ...(profileDirectory === undefined ? [] : ['Lograft ran under the profiler']),
  ];
}

async function measureSpeed(load: Load, plan: SpeedPlan, environment: Environment): Promise<Report> {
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
    notComparable: caveatsOf(plan),
    clusters,
    devReadySeconds: devSeconds.length === 0 ? undefined : summarise(devSeconds),
  };
}

async function benchmark(load: Load, plan: Exclude<Plan, ClientsPlan>): Promise<string> {
  const environment = await describeEnvironment(load, plan.products);
  if ('profileDirectory' in plan && plan.profileDirectory !== undefined)
    await mkdir(plan.profileDirectory, { recursive: true });
  const render = <Result>(result: Result, asMarkdown: (result: Result) => string): string =>
    plan.isJson ? JSON.stringify(result, undefined, 2) : asMarkdown(result);
  switch (plan.kind) {
    case 'speed':
      return render(await measureSpeed(load, plan, environment), toMarkdown);
    case 'recovery':
      return render({ environment, recoveries: await measureRecovery(load, plan) }, recoveryToMarkdown);
    case 'compaction':
      return render({ environment, ...(await measureCompaction()) }, compactionToMarkdown);
    case 'transactions': {
      const clusters = await measureTransactions(load, plan);
      return render(
        { environment, trials: plan.trials, notComparable: caveatsOf(plan), clusters },
        transactionsToMarkdown,
      );
    }
    case 'ledger': {
      const measures = await measureLedgers(load, plan);
      return render(
        { environment, trials: plan.trials, notComparable: caveatsOf(plan), ...measures },
        ledgersToMarkdown,
      );
    }
    case 'testing': {
      const clusters = await measureTestClusters(load, plan);
      return render({ environment, trials: plan.trials, clusters }, testClustersToMarkdown);
    }
    case 'steady':
      return render({ environment, ...(await measureSteadiness(load, plan)) }, steadinessToMarkdown);
  }
}

async function main(): Promise<void> {
  const plan = parsePlan(process.argv.slice(2));
  if (plan === undefined) return console.log(USAGE);
  await checkDiskSpace();
  console.error('Preparing the client and the brokers. The first run fetches and builds them.');
  if (plan.kind === 'clients') {
    const report = { environment: await describeBrokers(['lograft']), ...(await compareClients(plan)) };
    return console.log(plan.isJson ? JSON.stringify(report, undefined, 2) : clientsToMarkdown(report));
  }
  const load = await Load.start();
  try {
    console.log(await benchmark(load, plan));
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
