// Runs the rows in order, and saves the results after each.
import { isDeepStrictEqual } from 'node:util';
import { describeLograft, type Environment } from '../environment.ts';
import type { Load } from '../load.ts';
import type { ComparisonPlan } from '../plan.ts';
import { type Row, ROWS } from '../rows.ts';
import { say } from '../turns.ts';
import { clusterOf, Entrant } from './entrant.ts';
import { summaryOf } from './judge.ts';
import { loadResults, type Results, RESULTS_FORMAT, saveResults } from './results.ts';
import { RowRun } from './row-run.ts';

export async function compare(load: Load, plan: ComparisonPlan, environment: Environment): Promise<Results> {
  const results = await openResults(plan, environment);
  const entrants = [...plan.sides, 'bare' as const].map((side) => new Entrant(side, load, plan));
  say(`The results go to ${plan.resultsFile}.`);
  // Time that a row leaves goes to the next. An overrun is not taken back, since that would leave Kafka cold.
  let savedSeconds = 0;
  try {
    for (const planned of plan.rows.slice(results.rows.length)) {
      for (const entrant of entrants) await entrant.stopUnlessFitFor(planned);
      const row = withRate(planned, results);
      const takingPart = entrants.filter((entrant) => entrant.takesPartIn(row));
      const isKafkaCold = takingPart.some(({ side, isUp }) => side === 'kafka' && !isUp);
      const limitSeconds =
        savedSeconds + Math.max(row.limitSeconds, isKafkaCold ? coldSeconds(plan, row) : 0);
      const result = await new RowRun(load, plan, row, takingPart).run(limitSeconds);
      savedSeconds = Math.max(0, limitSeconds - result.seconds);
      results.rows.push(result);
      await saveResults(plan.resultsFile, results);
    }
  } finally {
    await Promise.all(entrants.map((entrant) => entrant.stop()));
  }
  return results;
}

async function openResults(plan: ComparisonPlan, environment: Environment): Promise<Results> {
  const heading = {
    format: RESULTS_FORMAT,
    environment: { ...environment, other: plan.otherCheckout && (await describeLograft(plan.otherCheckout)) },
    sides: plan.sides,
    notComparable: plan.notComparable,
    plannedRows: plan.rows.map(({ name }) => name),
  } as const;
  if (!plan.resumes) return { ...heading, resumptions: 0, rows: [] };
  const { rows, resumptions, ...saved } = await loadResults(plan.resultsFile);
  if (!isDeepStrictEqual(saved, JSON.parse(JSON.stringify(heading))))
    throw new Error(`${plan.resultsFile} is from another machine, another build or other flags.`);
  return { ...heading, resumptions: resumptions + 1, rows };
}

/** Whichever row finds Kafka cold gets the time of the row that would warm it in a whole run. */
function coldSeconds(plan: ComparisonPlan, row: Row): number {
  if (plan.isQuick || row.kind === 'restart' || clusterOf(row) === undefined) return 0;
  return plan.scale * (ROWS.find((first) => clusterOf(first) === clusterOf(row))?.limitSeconds ?? 0);
}

/** Without Kafka, the top rate is that of the other build, or else Lograft's own. */
function withRate(row: Row, { rows, sides }: Results): Row {
  if (typeof row.recordsPerSecond === 'number') return row;
  const tail = rows.find((result) => result.row.name === 'tail');
  const top = summaryOf(tail?.outcomes[sides.at(-1) ?? 'kafka'], 'flow', 'mbPerSecond')?.median;
  return top === undefined ? row : { ...row, recordsPerSecond: Math.ceil((top * 1e6) / row.recordBytes / 2) };
}
