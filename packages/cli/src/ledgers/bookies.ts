import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin, BookieDescription } from '@lograft/client/node';
import { formatEndpoint, OperatorError } from '@lograft/host';
import { MAX_INT } from '../flags.ts';
import { tell } from '../output.ts';
import { counted } from '../progress.ts';
import { report, table } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import { readId, refuseFlags, refuseId } from './arguments.ts';
import type { BookiesFlags } from './flags.ts';
import { size } from './size.ts';

const POLL_INTERVAL_MS = 500;

export async function bookies(action: string, idText: string, flags: BookiesFlags): Promise<void> {
  const subject = `lograft bookies ${action}`;
  if (action === 'list') {
    refuseId(subject, idText);
    refuseFlags(subject, flags, ['cancel']);
    return withAdmin(flags, (admin) => list(admin, flags));
  }
  const id = readId(subject, idText, MAX_INT);
  return withAdmin(flags, (admin) => (flags.cancel ? takeBack : decommission)(admin, id, flags));
}

async function list(admin: Admin, flags: BookiesFlags): Promise<void> {
  const found = await admin.describeBookies();
  await report(flags, { bookies: found }, () =>
    found.length === 0
      ? ['The cluster has no bookie. A node is one if its process.roles has bookie.']
      : table([
          ['BOOKIE', 'ADDRESS', 'RACK', 'STATE', 'MODE', 'LEDGERS', 'LIVE', 'MARKED', 'RECLAIMED', 'FREE'],
          ...found.map((bookie) => [
            bookie.id,
            formatEndpoint(bookie),
            bookie.rack,
            stateOf(bookie),
            modeOf(bookie),
            bookie.ledgerCount,
            size(bookie.space?.liveBytes),
            size(bookie.space?.markedBytes),
            size(bookie.space?.reclaimedBytes),
            size(bookie.space?.freeBytes),
          ]),
        ]),
  );
}

function stateOf({ isLive, isDecommissioned, ledgerCount, space }: BookieDescription): string {
  if (!isLive) return 'down';
  if (space === undefined) return 'silent';
  if (!isDecommissioned) return 'up';
  return ledgerCount > 0 ? 'decommissioning' : 'decommissioned';
}

function modeOf({ isLive, isReadOnly, isDecommissioned }: BookieDescription): string | undefined {
  if (!isLive) return undefined;
  return isReadOnly || isDecommissioned ? 'RO' : 'RW';
}

/** The cluster does the work, so it goes on if the command is interrupted, and a repeat only watches again. */
export async function emptyBookie(admin: Admin, id: number): Promise<void> {
  await admin.decommissionBookie(id);
  for (let toldCount: number | undefined; ; await sleep(POLL_INTERVAL_MS)) {
    // One that is down is no longer listed once it has no ledger.
    const bookie = (await admin.describeBookies()).find((each) => each.id === id);
    if (bookie?.isDecommissioned === false)
      throw new OperatorError(`Bookie ${id} has been taken back into service.`);
    if (bookie === undefined || bookie.ledgerCount === 0) break;
    if (bookie.ledgerCount !== toldCount)
      await tell(`Bookie ${id} has ${counted(bookie.ledgerCount, 'ledger')} left to hand over.`);
    toldCount = bookie.ledgerCount;
  }
}

async function decommission(admin: Admin, id: number, flags: BookiesFlags): Promise<void> {
  await emptyBookie(admin, id);
  await report(flags, { bookieId: id, isDecommissioned: true }, () => [
    `Bookie ${id} is decommissioned: no ledger needs it.`,
  ]);
}

async function takeBack(admin: Admin, id: number, flags: BookiesFlags): Promise<void> {
  await admin.decommissionBookie(id, { cancel: true });
  await report(flags, { bookieId: id, isDecommissioned: false }, () => [`Bookie ${id} is in service.`]);
}
