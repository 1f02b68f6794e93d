// What a bookie would still have after a power cut. Entries are found by their bytes, whatever file they lie in.
import { readInt64 } from '@lograft/protocol';
import { ENTRY_HEADER_BYTES } from '../../../../packages/ledger/src/internals.fixture.ts';
import type { ClusterNode } from '../../cluster-node.ts';
import type { EntryRecord, LedgerRecord } from './ledger-record.ts';

/** After the checksum come the format, 1, and a ledger id of which all but the last two bytes are zero. */
const SIGNATURE = Buffer.of(1, 0, 0, 0, 0, 0, 0);
const SIGNATURE_AT = 4;
const LEDGER_ID_AT = 5;
const ENTRY_ID_AT = 13;

export function durablyHolds({ machine }: ClusterNode, { bytes }: EntryRecord): boolean {
  // The newest file and its end are the likeliest.
  return (
    machine.disk.tree.durableFiles().findLast((file) => file.durableBytes.lastIndexOf(bytes) >= 0) !==
    undefined
  );
}

/** Whether it would hold the entry, but for a flipped bit. */
export function holdsFlipped({ machine }: ClusterNode, { bytes }: EntryRecord): boolean {
  return machine.disk.tree
    .durableFiles()
    .some((file) => file.isDamaged && file.undamagedBytes.includes(bytes));
}

export function durableEntries({ machine }: ClusterNode, ledgers: ReadonlyMap<number, LedgerRecord>) {
  return new Set(machine.disk.tree.durableFiles().flatMap((file) => entriesIn(file.durableBytes, ledgers)));
}

export function entriesIn(bytes: Buffer, ledgers: ReadonlyMap<number, LedgerRecord>): EntryRecord[] {
  const found = [];
  for (let at = bytes.indexOf(SIGNATURE, SIGNATURE_AT); at >= 0; at = bytes.indexOf(SIGNATURE, at + 1)) {
    const start = at - SIGNATURE_AT;
    if (start + ENTRY_HEADER_BYTES > bytes.length) break;
    const ledger = ledgers.get(readInt64(bytes, start + LEDGER_ID_AT));
    const entry = ledger?.entries[readInt64(bytes, start + ENTRY_ID_AT)];
    if (entry?.bytes.equals(bytes.subarray(start, start + entry.bytes.length))) found.push(entry);
  }
  return found;
}
