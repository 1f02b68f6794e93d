// What balancing, draining and changing a replication factor share: show the plan, and with --execute carry it out.
import type { Admin } from '@lograft/client/node';
import { size } from '../ledgers/size.ts';
import { printLines, tell } from '../output.ts';
import { counted, withProgress } from '../progress.ts';
import { report } from '../report.ts';
import type { ChangeFlags } from './flags.ts';
import { Mover } from './mover.ts';
import { bytesToCopy, type Goal, type Layout, type Move } from './plan/layout.ts';
import { planMoves } from './plan/plan.ts';
import { previewLines, previewOf } from './preview.ts';
import { removeThrottle } from './throttle.ts';

/** How often the progress is measured for a terminal, and for a log. */
const STATUS_INTERVAL_MS = 1000;
const LINE_INTERVAL_MS = 5000;

export interface Run {
  readonly admin: Admin;
  readonly flags: ChangeFlags;
  readonly interrupt: AbortSignal;
}

/** What a command does once its moves are complete. */
export interface Sequel {
  /** For the preview. Undefined if there is nothing to announce. */
  readonly intent?: string | undefined;
  /** For `--json`. */
  readonly facts?: object;
  /** Gives the command's last lines. */
  run(): Promise<string[]>;
}

export async function change(run: Run, layout: Layout, goal: Goal, sequel?: Sequel): Promise<void> {
  const { flags } = run;
  const moves = planMoves(layout, goal);
  const preview = previewOf(layout, moves);
  const data = { ...preview, ...sequel?.facts, isExecuted: flags.execute === true };
  if (!flags.execute) {
    const copied = `Would move ${counted(moves.length, 'partition')}, and copy ${size(bytesToCopy(moves))}.`;
    const intents = [moves.length > 0 ? copied : [], sequel?.intent ?? []].flat();
    const ending = intents.length > 0 ? [...intents, 'Add --execute to do it.'] : ['Nothing to move.'];
    return report(flags, data, () => [...previewLines(preview), ...ending]);
  }
  if (!flags.json) await printLines(previewLines(preview));
  await carryOut(run, moves);
  const outcome = moves.length > 0 ? `Moved ${counted(moves.length, 'partition')}.` : 'Nothing to move.';
  const ending = (await sequel?.run()) ?? [];
  await report(flags, data, () => [outcome, ...ending]);
}

/** Also removes a throttle that an earlier command has left, even if there are no moves. */
export async function carryOut({ admin, flags, interrupt }: Run, moves: readonly Move[]): Promise<void> {
  const bytesPerSecond = moves.length > 0 ? flags.throttle : undefined;
  const tidy = (): Promise<void> => removeThrottle(admin, { hasSetRates: bytesPerSecond !== undefined });
  const explain = (): void =>
    void tell(
      'The moves that have begun go on, and any throttle stays. Run this again to finish, or lograft cluster moves --cancel.',
    );
  interrupt.addEventListener('abort', explain);
  try {
    await showing(new Mover(admin, moves, bytesPerSecond));
    await tidy();
  } catch (error) {
    // Why the moves failed matters more than why this did.
    await tidy().catch(() => {});
    throw error;
  } finally {
    interrupt.removeEventListener('abort', explain);
  }
}

/** Runs it, with a status line on a terminal, and elsewhere a line now and then if there is news. */
function showing(mover: Mover): Promise<void> {
  const isLogged = !process.stderr.isTTY;
  let [status, dueMs] = ['', 0];
  const work = mover.run(async () => {
    if (performance.now() < dueMs) return;
    const previous = status;
    status = await mover.progress();
    dueMs = performance.now() + (isLogged ? LINE_INTERVAL_MS : STATUS_INTERVAL_MS);
    if (isLogged && status !== previous) await tell(status);
  });
  return withProgress(() => status, work);
}
