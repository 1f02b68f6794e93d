// The moves that are under way, whoever started them.
import type { Admin } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { size } from '../ledgers/size.ts';
import { counted } from '../progress.ts';
import { report, table } from '../report.ts';
import { hasCode, withAdmin } from '../with-admin.ts';
import type { MovesFlags } from './flags.ts';
import { cancelMoves } from './mover.ts';
import { nameOf, without } from './plan/layout.ts';
import { type RunningMove, runningMoves, sizeOf, sizesOn } from './survey.ts';
import { removeThrottle, throttleInForce } from './throttle.ts';

/** A command that is running may start more moves before it notices. */
const MAX_CANCEL_ROUNDS = 5;
const NONE = 'No partition is moving.';

export function moves(flags: MovesFlags): Promise<void> {
  return withAdmin(flags, (admin) => (flags.cancel ? cancel : list)(admin, flags));
}

async function list(admin: Admin, flags: MovesFlags): Promise<void> {
  const running = [...(await runningMoves(admin)).values()];
  const [sizes, throttle] = await Promise.all([
    sizesOn(
      admin,
      running.flatMap(({ from, to }) => [...from, ...to]),
    ),
    throttleInForce(admin),
  ]);
  const measured = running.map((move) => {
    const sizeBytes = sizeOf(move, move.from, sizes);
    const copies = without(move.to, move.from).map((id) => sizeOf(move, [id], sizes));
    return { ...move, sizeBytes, copiedBytes: Math.min(sizeBytes, ...copies) };
  });
  const rows = measured.map(({ topic, partition, from, to, sizeBytes, copiedBytes }) => [
    topic,
    partition,
    from.join(),
    to.join(),
    size(sizeBytes),
    size(copiedBytes),
  ]);
  const hint = rows.length > 0 ? '' : ' --cancel removes one that a move has left behind.';
  await report(flags, { moves: measured, throttleBytesPerSecond: throttle }, () => [
    ...(rows.length > 0 ? table([['TOPIC', 'PARTITION', 'FROM', 'TO', 'SIZE', 'COPIED'], ...rows]) : [NONE]),
    ...(throttle === undefined ? [] : [`A throttle of ${size(throttle)} a second is set.${hint}`]),
  ]);
}

async function cancel(admin: Admin, flags: MovesFlags): Promise<void> {
  const asked = new Map<string, RunningMove>();
  let left = await runningMoves(admin);
  let refusal = 'Another command keeps starting moves.';
  for (let round = 0; left.size > 0 && round < MAX_CANCEL_ROUNDS; round += 1) {
    for (const [name, move] of left) asked.set(name, move);
    // Each partition is judged by itself, so one refusal holds up no other.
    await cancelMoves(admin, [...left.values()]).catch((error: unknown) => {
      if (!hasCode(error, 'INVALID_REPLICA_ASSIGNMENT')) throw error;
      refusal = error.message;
    });
    left = await runningMoves(admin);
  }
  await removeThrottle(admin);
  const [stuck] = left.values();
  if (stuck !== undefined)
    throw new OperatorError(
      `${counted(left.size, 'move')} could not be cancelled, such as that of ${nameOf(stuck)}. ${refusal}`,
    );
  await report(flags, { cancelled: [...asked.values()] }, () => [
    asked.size > 0 ? `Cancelled ${counted(asked.size, 'move')}.` : NONE,
  ]);
}
