import type { Admin, LedgerDescription } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { required } from '../flags.ts';
import { report, table } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import { readId, refuseFlags, refuseId } from './arguments.ts';
import type { LedgersFlags } from './flags.ts';
import { size } from './size.ts';

export async function ledgers(action: string, idText: string, flags: LedgersFlags): Promise<void> {
  const subject = `lograft ledgers ${action}`;
  if (action === 'info') {
    refuseFlags(subject, flags, ['topic', 'bookie', 'under-replicated']);
    const id = readId(subject, idText, Number.MAX_SAFE_INTEGER);
    return withAdmin(flags, (admin) => info(admin, id, flags));
  }
  refuseId(subject, idText);
  if (action === 'list') return withAdmin(flags, (admin) => list(admin, flags));
  refuseFlags(subject, flags, ['bookie', 'under-replicated']);
  const topic = required('topic', flags.topic);
  return withAdmin(flags, (admin) => seal(admin, topic, flags));
}

async function list(admin: Admin, flags: LedgersFlags): Promise<void> {
  const found = await admin.describeLedgers({
    topic: flags.topic,
    bookieId: flags.bookie,
    onlyUnderReplicated: flags['under-replicated'],
  });
  // Like Kafka's tool for under-replicated partitions, it prints nothing if there is nothing, for scripts to test.
  await report(flags, { ledgers: found }, () =>
    found.length === 0
      ? []
      : table([
          [
            'LEDGER',
            'TOPIC',
            'PARTITION',
            'STATE',
            'QUORUMS',
            'ENTRIES',
            'OFFSETS',
            'SIZE',
            'BOOKIES',
            'COPIES',
          ],
          ...found.map((ledger) => [
            ledger.id,
            ledger.topic,
            ledger.partition,
            ledger.state,
            `${ledger.ensembleSize}/${ledger.writeQuorum}/${ledger.ackQuorum}`,
            ledger.entryCount,
            offsetsOf(ledger),
            size(ledger.sizeBytes),
            ledger.copies.map(({ bookieId }) => bookieId).join(),
            copiesOf(ledger),
          ]),
        ]),
  );
}

async function info(admin: Admin, ledgerId: number, flags: LedgersFlags): Promise<void> {
  const [ledger] = await admin.describeLedgers({ ledgerId });
  if (ledger === undefined) throw new OperatorError(`The cluster has no ledger ${ledgerId}.`);
  await report(flags, { ledger }, () => [
    ...table([
      ['Ledger', ledger.id],
      ['Partition', `${ledger.topic}-${ledger.partition}`],
      ['State', ledger.state],
      ['Opened', new Date(ledger.openedAtMs).toISOString()],
      ['Ensemble size', ledger.ensembleSize],
      ['Write quorum', ledger.writeQuorum],
      ['Ack quorum', ledger.ackQuorum],
      ['Entries', ledger.entryCount],
      ['Offsets', offsetsOf(ledger)],
      ['Size', size(ledger.sizeBytes)],
      ['Copies', copiesOf(ledger)],
    ]),
    '',
    ...table([
      ['FIRST-ENTRY', 'ENSEMBLE'],
      ...ledger.ensembles.map(({ firstEntry, bookieIds }) => [firstEntry, bookieIds.join()]),
    ]),
    '',
    ...table([
      ['BOOKIE', 'EXPECTED', 'HELD'],
      ...ledger.copies.map((copy) => [copy.bookieId, copy.expectedEntries, copy.heldEntries ?? 'no answer']),
    ]),
  ]);
}

async function seal(admin: Admin, topic: string, flags: LedgersFlags): Promise<void> {
  const sealed = await admin.sealLedgers(topic);
  await report(flags, { sealed }, () => [
    sealed.length === 0
      ? `Topic ${topic} has no open ledger with an entry.`
      : `Sealed ${sealed.length === 1 ? 'ledger' : 'ledgers'} ${sealed.join(', ')}.`,
  ]);
}

/** The first and the last. */
function offsetsOf({ baseOffset, endOffset }: LedgerDescription): string | undefined {
  return endOffset > baseOffset ? `${baseOffset}-${endOffset - 1}` : undefined;
}

function copiesOf({ isUnderReplicated }: LedgerDescription): string {
  return isUnderReplicated ? 'under-replicated' : 'complete';
}
