// Lograft against Apache Kafka, with equal settings and one outside client. However this process ends, the
// test support's reaper ends the processes that it started and removes their data.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { REPOSITORY_ROOT } from '../test/support/index.ts';
import { recoveryToMarkdown, steadinessToMarkdown } from './availability-report.ts';
import { clientsToMarkdown } from './clients/clients-report.ts';
import { compareClients } from './clients/compare-clients.ts';
import { compactionToMarkdown, measureCompaction } from './compaction.ts';
import { compare } from './comparison/compare.ts';
import { loadResults, type Results } from './comparison/results.ts';
import { comparisonSection } from './comparison/section.ts';
import { comparisonToMarkdown, failuresOf } from './comparison/tables.ts';
import { PATIENCE_SECONDS } from './contender.ts';
import { controllerToMarkdown, measureController } from './controller.ts';
import { type Section, writeSection } from './docs-page.ts';
import { checkDiskSpace, describeBrokers, describeEnvironment } from './environment.ts';
import { growthToMarkdown, measureGrowth } from './growth.ts';
import { ledgersToMarkdown } from './ledgers-report.ts';
import { measureLedgers } from './ledgers.ts';
import { Load } from './load.ts';
import { caveatsOf, type ClientsPlan, parsePlan, type Plan, type RenderPlan, USAGE } from './plan.ts';
import { measureRecovery } from './recovery.ts';
import { warnings } from './report.ts';
import { measureSoak, soakSection } from './soak.ts';
import { measureSteadiness } from './steady.ts';
import { measureTestClusters, testClustersToMarkdown } from './testing/test-clusters.ts';
import { transactionsToMarkdown } from './transactions-report.ts';
import { measureTransactions } from './transactions.ts';

interface Report {
  readonly samples: unknown;
  readonly markdown: string;
  /** For a kind of run that takes `--docs`. */
  readonly section?: () => Section;
}

function render<Samples>(samples: Samples, asMarkdown: (samples: Samples) => string): Report {
  return { samples, markdown: asMarkdown(samples) };
}

function reportComparison(results: Results): Report {
  if (failuresOf(results).length > 0) process.exitCode = 1;
  return { ...render(results, comparisonToMarkdown), section: () => comparisonSection(results) };
}

function reportSection(plan: { scale: number }, samples: unknown, section: Section): Report {
  return {
    samples,
    markdown: [...warnings(caveatsOf(plan)), section.markdown].join('\n\n'),
    section: () => section,
  };
}

async function benchmark(load: Load, plan: Exclude<Plan, ClientsPlan | RenderPlan>): Promise<Report> {
  const environment = await describeEnvironment(load, plan.products);
  if ('profileDirectory' in plan && plan.profileDirectory !== undefined)
    await mkdir(plan.profileDirectory, { recursive: true });
  switch (plan.kind) {
    case 'comparison':
      return reportComparison(await compare(load, plan, environment));
    case 'growth': {
      const growth = { environment, ...(await measureGrowth(load, plan)) };
      return reportSection(plan, growth, {
        heading: 'Growth',
        markdown: growthToMarkdown(growth),
        files: {},
      });
    }
    case 'soak': {
      const soak = { environment, ...(await measureSoak(load, plan)) };
      return reportSection(plan, soak, soakSection(soak));
    }
    case 'recovery':
      return render({ environment, recoveries: await measureRecovery(load, plan) }, recoveryToMarkdown);
    case 'compaction':
      return render({ environment, ...(await measureCompaction()) }, compactionToMarkdown);
    case 'controller':
      return render({ environment, sizes: await measureController() }, controllerToMarkdown);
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

function neededDiskBytes(plan: Plan): number {
  if (plan.kind === 'growth') return 15e9 * plan.scale;
  if (plan.kind !== 'comparison') return 5e9;
  // A row with many partitions keeps the data of all its trials.
  const isLarge = plan.rows.some(({ megabytes, partitions }) => megabytes > 2000 || partitions > 100);
  return (isLarge ? 15e9 : 5e9) * plan.scale;
}

async function carryOut(plan: Plan): Promise<Report> {
  if (plan.kind === 'render') return reportComparison(await loadResults(plan.resultsFile));
  const other = plan.kind === 'comparison' ? plan.otherCheckout : undefined;
  if (other !== undefined && !existsSync(join(other, 'dist', 'main.js')))
    throw new Error(`${other} has no built Lograft. Run \`npm install\` there.`);
  await checkDiskSpace(neededDiskBytes(plan));
  console.error('Preparing the client and the brokers. The first run fetches and builds them.');
  if (plan.kind === 'clients')
    return render(
      { environment: await describeBrokers(['lograft']), ...(await compareClients(plan)) },
      clientsToMarkdown,
    );
  const load = await Load.start(PATIENCE_SECONDS);
  return benchmark(load, plan).finally(() => load.stop());
}

async function main(): Promise<void> {
  const plan = parsePlan(process.argv.slice(2));
  if (plan === undefined) return console.log(USAGE);
  const { samples, markdown, section } = await carryOut(plan);
  console.log(plan.isJson ? JSON.stringify(samples, undefined, 2) : markdown);
  if (plan.writesDocs && section !== undefined) await writeSection(join(REPOSITORY_ROOT, 'docs'), section());
}

try {
  await main();
} catch (error) {
  for (let cause: unknown = error; cause instanceof Error; cause = cause.cause) console.error(cause.message);
  process.exitCode = 1;
}
