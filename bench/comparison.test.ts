import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { targetsOf, workloadsOf } from './comparison/judge.ts';
import {
  type Figures,
  loadResults,
  type Results,
  RESULTS_FORMAT,
  saveResults,
} from './comparison/results.ts';
import { comparisonSection } from './comparison/section.ts';
import { comparisonToMarkdown } from './comparison/tables.ts';
import { writeSection } from './docs-page.ts';
import { ROWS } from './rows.ts';

const OURS = {
  mbPerSecond: 400,
  cpuSecondsPerGb: 2,
  clientCpuSecondsPerGb: 1,
  residentMib: 100,
  p99Ms: 5,
  seconds: 1,
};
const THEIRS = {
  mbPerSecond: 200,
  cpuSecondsPerGb: 8,
  clientCpuSecondsPerGb: 1,
  residentMib: 1000,
  p99Ms: 10,
  seconds: 8,
};

function outcome(figures: Figures) {
  return {
    trials: [{ produce: figures, consume: figures, flow: figures, ready: figures }],
    bystanderCores: [],
  };
}

/** A whole run, in which Lograft's figures differ from `OURS` in the rows that are named. */
function run(changes: Record<string, Figures> = {}, node = '20.20.2'): Results {
  return {
    format: RESULTS_FORMAT,
    environment: {
      machine: 'a machine',
      client: 'a client',
      lograft: `Lograft on Node ${node}`,
      kafka: 'Kafka',
    },
    sides: ['lograft', 'kafka'],
    notComparable: [],
    plannedRows: ROWS.map(({ name }) => name),
    resumptions: 0,
    rows: ROWS.map((row) => {
      const lograft = outcome({ ...OURS, ...changes[row.name] });
      const outcomes = { bare: { bare: lograft }, ledger: { lograft } }[row.name];
      return { row, seconds: 60, outcomes: outcomes ?? { lograft, kafka: outcome(THEIRS) } };
    }),
  };
}

const ratios = (results: Results) => targetsOf(results).map(({ ratio }) => ratio && Number(ratio.toFixed(3)));

async function scratch() {
  const directory = await mkdtemp(join(tmpdir(), 'lograft-bench-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  return directory;
}

test('each target comes from its own rows', () => {
  const results = run({
    'latency-half': { p99Ms: 8 },
    start: { seconds: 2, residentMib: 50 },
    failover: { seconds: 0.8 },
    'partitions-10000': { residentMib: 400 },
  });
  expect(ratios(results)).toEqual([2, 2, 0.25, 0.8, 0.25, 0.05, 0.4, 0.1]);
  expect(targetsOf(results).map(({ isMet }) => isMet)).toEqual([
    true,
    true,
    true,
    false,
    false,
    true,
    false,
    true,
  ]);
});

test('one slow workload lowers the geometric mean, and is named', () => {
  const results = run({ tail: { mbPerSecond: 100 } });
  const count = workloadsOf(results).filter(({ counts }) => counts).length;
  expect(count).toBe(25);
  expect(targetsOf(results)[0]?.ratio).toBeCloseTo(2 * 0.25 ** (1 / count), 6);
  expect(targetsOf(results)[1]).toMatchObject({ ratio: 0.5, isMet: false });
  expect(comparisonToMarkdown(results)).toContain('Kafka is ahead in:\n\n- A consumer at the tail (0.50)\n');
});

test.each([
  ['a busy client that outweighs the brokers', { clientCpuSecondsPerGb: 3 }, 4],
  ['a busy client that does not', { clientCpuSecondsPerGb: 1.9 }, 2],
  ['a client that mostly waits', { clientCpuSecondsPerGb: 3, mbPerSecond: 100 }, 0.5],
])('%s', (_, figures, speedRatio) => {
  expect(workloadsOf(run({ tail: figures })).find(({ result }) => result.row.name === 'tail')).toMatchObject({
    speedRatio,
  });
});

test('zstd counts on a Node that has it', () => {
  const slow = { zstd: { mbPerSecond: 20 } };
  expect([ratios(run(slow))[1], ratios(run(slow, '24.1.0'))[1]]).toEqual([2, 0.1]);
});

test('a row that failed or is missing leaves the means unmeasured', () => {
  const [failed, cut] = [run(), run()];
  failed.rows[1]!.outcomes.lograft!.failure = 'partition 3 has the wrong bytes';
  cut.rows.splice(1, 1);
  for (const results of [failed, cut])
    expect(ratios(results)).toEqual([undefined, undefined, undefined, 0.5, 0.125, 0.1, undefined, 0.125]);
  expect(comparisonToMarkdown(failed)).toContain(
    'Lograft failed the row `100b`: partition 3 has the wrong bytes',
  );
  expect(() => comparisonSection(cut)).toThrow('the run ended 1 row early');
});

test('saved results replace one section of the page, and bring their charts', async () => {
  const docs = await scratch();
  const [page, file] = [join(docs, 'benchmark.md'), join(docs, 'saved.json')];
  await writeFile(page, '# Benchmark\n\n## Speed and memory\n\n### Old\n\n## Ledgers\n\nKept.\n');
  await saveResults(file, run());
  await writeSection(docs, comparisonSection(await loadResults(file)));

  const text = await readFile(page, 'utf8');
  expect(text).toMatch(/^# Benchmark\n\n## Speed and memory\n\n- Machine[^]*\n\n## Ledgers\n\nKept.\n$/);
  expect(text).not.toContain('Old');
  expect(text).toContain('| Baseline: produce | 400 | 200 | 2.00 | 2.00 |');
  const linked = [...text.matchAll(/\(benchmark\/(.+?)\)/g)].map((match) => match[1]!);
  expect(new Set(await readdir(join(docs, 'benchmark')))).toEqual(new Set(linked));
  expect(await readFile(join(docs, 'benchmark', 'cpu.svg'), 'utf8')).toContain('>8.00</text>');
});

test.each(['', 'null', '{"rows":[]}'])('%j is refused as results', async (text) => {
  const file = join(await scratch(), 'other.json');
  await writeFile(file, text);
  await expect(loadResults(file)).rejects.toThrow(
    'other.json cannot be read as the results of a comparison.',
  );
});
