import { breaking, edit } from './break.ts';

const RECOVERY = 'ledger/client/ledger-recovery';
const WRITER = 'ledger/client/ledger-writer';

export const ledgerBreaks = [
  breaking(
    'a bookie acknowledges a ledger entry before its journal is synced',
    edit('ledger/bookie/journal', 'await file.sync();\n    } catch', '} catch'),
  ),
  breaking(
    'a ledger entry is confirmed as soon as a later one is',
    edit(WRITER, 'if (pending === this.pending[0]) this.confirm();', 'this.confirm();'),
    edit(
      WRITER,
      'if (copies.length < this.options.quorums.ackQuorum) break;',
      `const rest = this.pending.slice(entries.length);
       if (rest.every(({ holders }) => holders.length < this.options.quorums.ackQuorum)) break;`,
    ),
  ),
  breaking(
    "a bookie keeps a ledger's fence in memory alone",
    edit(
      'ledger/bookie/store',
      'this.journal.append(ledgerId, FENCE_ID, NO_BYTES);',
      `this.journal.append(2 ** 40, FENCE_ID, NO_BYTES)
         .then((isSynced) => isSynced && Boolean(this.holdings.fenced.add(ledgerId)));`,
    ),
  ),
  breaking(
    "the reads of a ledger's recovery do not fence",
    edit(RECOVERY, 'fence: true', 'fence: entryIds.length === 0'),
  ),
  breaking(
    "a ledger's recovery takes silence for absence",
    edit(
      RECOVERY,
      'if (reply !== undefined) onReply(reply, position, entryIds);',
      `if (reply !== undefined || entryIds.length > 0)
         onReply(reply ?? { entries: entryIds.map(() => ({ status: Status.ABSENT })) }, position, entryIds);`,
    ),
  ),
  breaking(
    'a bookie says that a ledger entry with a bad checksum is absent',
    edit('ledger/bookie/entry-reader', "return entry ?? 'unknown';", "return entry ?? 'absent';"),
  ),
  breaking(
    "a ledger's recovery writes nothing back",
    edit(RECOVERY, 'writer.restore(entry, holders)', 'false'),
  ),
  breaking(
    "a ledger's spare inherits the acknowledgements of the bookie that it replaces",
    edit(
      WRITER,
      'this.seats[position] = { member, isNamed: false, hasFailed: false };',
      `const seat = (this.seats[position] = { member, isNamed: false, hasFailed: false });
       for (const { asked, holders } of this.pending) {
         if (holders.includes(outgoing)) for (const seats of [asked, holders]) seats.push(seat);
       }`,
    ),
  ),
  breaking(
    'a ledger that a bookie has not heard of is taken for deleted',
    edit('metadata/ledgers/ledger-image', 'ledgerId < this.firstFreeId && ', ''),
  ),
  breaking(
    'a bookie collects a ledger that it has not heard of',
    edit('ledger/bookie/standing', '? ledgers.wasDeleted(ledgerId)\n', '? true\n'),
  ),
];
