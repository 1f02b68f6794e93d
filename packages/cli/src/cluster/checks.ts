/** The questions that scripts ask. The exit code is the answer, and the output says why. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ClientError, type ClusterProblem } from '@lograft/client/node';
import { AnsweredNo } from '../failure.ts';
import { MAX_INT } from '../flags.ts';
import { readId } from '../ledgers/arguments.ts';
import { printable, tell } from '../output.ts';
import { report } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import type { CheckFlags } from './flags.ts';

const POLL_INTERVAL_MS = 250;
const MAX_NAMED_PARTITIONS = 5;

type Problems = readonly ClusterProblem[];

export function health(flags: CheckFlags): Promise<void> {
  return withAdmin(flags, async (admin) => {
    const problems = await untilNone(flags, async () => (await admin.describeHealth()).problems);
    const isHealthy = problems.length === 0;
    await report(flags, { isHealthy, problems }, () => [
      isHealthy ? 'The cluster is healthy.' : 'The cluster is not healthy.',
      ...problemLines(problems),
    ]);
    if (!isHealthy) throw new AnsweredNo();
  });
}

export function canStop(idText: string, flags: CheckFlags): Promise<void> {
  const nodeId = readId('lograft cluster can-stop', idText, MAX_INT);
  return withAdmin(flags, async (admin) => {
    const problems = await untilNone(flags, () => admin.findStopBlockers(nodeId));
    const isSafe = problems.length === 0;
    await report(flags, { nodeId, canStop: isSafe, problems }, () => [
      `Node ${nodeId} ${isSafe ? 'can' : 'cannot'} stop.`,
      ...problemLines(problems),
    ]);
    if (!isSafe) throw new AnsweredNo();
  });
}

export function problemLines(problems: Problems): string[] {
  return problems.map(({ message, partitions }) => {
    const names = partitions.map(({ topic, partition }) => `${topic}-${partition}`);
    if (names.length > MAX_NAMED_PARTITIONS) names.splice(MAX_NAMED_PARTITIONS, Infinity, '…');
    return printable(`- ${message}${names.length > 0 ? ` (${names.join(', ')})` : ''}`);
  });
}

/** Asks once, or with `--wait` until there is no problem, and gives the last answer. */
async function untilNone({ wait = 0 }: CheckFlags, ask: () => Promise<Problems>): Promise<Problems> {
  const deadlineMs = performance.now() + wait * 1000;
  for (let toldCode: string | undefined; ; await sleep(POLL_INTERVAL_MS)) {
    const problems = await ask().catch(asProblems);
    const [first] = problems;
    if (first === undefined || performance.now() >= deadlineMs) return problems;
    if (first.code !== toldCode) await tell(`Waiting: ${first.message}`);
    toldCode = first.code;
  }
}

/** A cluster that does not answer is an answer, whereas a wrong password or node id is the caller's mistake. */
function asProblems(error: unknown): Problems {
  if (!(error instanceof ClientError && error.isRetriable)) throw error;
  return [{ code: 'UNREACHABLE', isCritical: true, message: error.message, nodeIds: [], partitions: [] }];
}
