import { Condition } from '@lograft/host';
import { type LedgerState, type Member, writeSet } from '@lograft/metadata';
import { Status } from '../bookie-apis.ts';
import { type Entry, parseEntry } from '../entry.ts';
import type { Bookies, ReadReply } from './bookies.ts';

/**
 * Reads confirmed entries, each from the best bookie that should have it, and from the next when that one lacks it
 * or is slow to say. Gives an answer for the first of the ascending ids, and for as many of the next as fit in
 * about `maxBytes` from each bookie: undefined where none gave an intact copy.
 */
export async function readEntries(
  bookies: Bookies,
  ledger: LedgerState,
  entryIds: readonly number[],
  maxBytes: number,
): Promise<(Entry | undefined)[]> {
  const { host, config } = bookies;
  const sourcesOf = rankSources(bookies, ledger);
  const found = new Map<number, Entry>();
  const answered = new Condition(host.clock);
  let wanted = entryIds;
  let waitingCount = 0;
  const missing = (): number[] => wanted.filter((entryId) => !found.has(entryId));
  const isSettled = (): boolean => waitingCount === 0 || missing().length === 0;

  async function ask(member: Member, ids: number[]): Promise<void> {
    waitingCount += 1;
    const reply = await bookies.read(member, { ledgerId: ledger.id, fence: false, entryIds: ids, maxBytes });
    for (const entry of intactEntries(reply, ledger.id, ids)) found.set(entry.entryId, entry);
    const firstLeftOut = reply?.entries.length ? ids[reply.entries.length] : undefined;
    if (firstLeftOut !== undefined) wanted = wanted.filter((entryId) => entryId < firstLeftOut);
    waitingCount -= 1;
    answered.notify();
  }

  for (let choice = 0; choice < ledger.writeQuorum && missing().length > 0; choice += 1) {
    const requests = new Map<Member, number[]>();
    for (const entryId of missing()) {
      const member = sourcesOf(entryId)[choice] as Member;
      if (requests.get(member)?.push(entryId) === undefined) requests.set(member, [entryId]);
    }
    for (const [member, ids] of requests) ask(member, ids).catch(host.fail);
    await answered.until(isSettled, config.ledgerSpeculativeReadMs);
  }
  // Each request has its own timeout.
  await answered.until(isSettled, Infinity);
  return wanted.map((entryId) => found.get(entryId));
}

/** A bookie is not trusted to have checked: each entry must be whole, and be the one that was asked for. */
export function intactEntries(
  reply: ReadReply | undefined,
  ledgerId: number,
  entryIds: readonly number[],
): Entry[] {
  return (reply?.entries ?? []).flatMap(({ status, bytes }, place) => {
    const entry = status === Status.OK ? parseEntry(bytes) : undefined;
    return entry?.ledgerId === ledgerId && entry.entryId === entryIds[place] ? entry : [];
  });
}

/** Gives an entry's write set, best first. The order is fixed for one read, so that no bookie is asked twice. */
function rankSources(bookies: Bookies, ledger: LedgerState): (entryId: number) => readonly Member[] {
  const { fragments, ensembleSize } = ledger;
  const ranked: Member[][] = [];
  return (entryId) => {
    const index = fragments.findLastIndex(({ firstEntry }) => firstEntry <= entryId);
    return (ranked[index * ensembleSize + (entryId % ensembleSize)] ??= writeSet(ledger, entryId)
      // In one order for every entry, so that a run of them comes from few bookies.
      .sort((a, b) => ((a + ledger.id) % ensembleSize) - ((b + ledger.id) % ensembleSize))
      .map((position) => fragments[index]?.ensemble[position] as Member)
      .sort((a, b) => bookies.readCost(a) - bookies.readCost(b)));
  };
}
