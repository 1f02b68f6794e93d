import type { LedgerImage } from '@lograft/metadata';
import {
  type Call,
  defineService,
  type RequestOf,
  type ResponseInput,
  type Service,
} from '@lograft/protocol';
import {
  AddEntries,
  InspectBookie,
  MAX_INSPECTED_RANGES,
  MAX_READ_ENTRIES,
  ReadEntries,
  Status,
} from '../bookie-apis.ts';
import { parseEntry } from '../entry.ts';
import { hasEnded } from './standing.ts';
import type { Store } from './store.ts';
import type { Upkeep } from './upkeep.ts';

/** The most that one read returns, whatever it asks for. A larger first entry still comes whole. */
const MAX_READ_BYTES = 16 * 1024 * 1024;
const NO_BYTES = Buffer.alloc(0);

export interface Serving {
  readonly store: Store;
  readonly upkeep: Upkeep;
  readonly ledgers: LedgerImage;
}

/** Undefined before the bookie has started, and once it is closing. */
type Current = () => Serving | undefined;

export function bookieServices(current: Current): Service[] {
  return [
    defineService(AddEntries, (request, call) => addEntries(current, request, call)),
    defineService(ReadEntries, (request, call) => {
      call.letNextStart();
      return readEntries(current(), request);
    }),
    defineService(InspectBookie, (request) => inspect(current(), request)),
  ];
}

async function addEntries(
  current: Current,
  { storeId, entries }: RequestOf<typeof AddEntries>,
  call: Call,
): Promise<ResponseInput<typeof AddEntries>> {
  let serving = current();
  if (serving?.store.isBacklogged && entries.length > 0) {
    // Holding up the connection is what slows its writer.
    await serving.store.whenFlushed();
    serving = current();
  }
  if (serving?.store.id !== storeId)
    return { isWritable: false, statuses: entries.map(() => Status.UNKNOWN) };
  const { store, ledgers } = serving;
  const hasMemory = !store.isStuck;
  const isWritable = hasMemory && !store.space.isReadOnly;
  let syncing: Promise<boolean> | undefined;
  const statuses = entries.map(({ isRecovery, usesReserve, bytes }) => {
    const entry = parseEntry(bytes);
    if (entry === undefined) return Status.UNKNOWN;
    const { ledgerId } = entry;
    if (isRecovery ? ledgers.wasDeleted(ledgerId) : store.isFenced(ledgerId) || hasEnded(ledgers, ledgerId))
      return Status.FENCED;
    // Recovery may use the reserve: until it ends, its partition can be neither read nor trimmed.
    if (!(isRecovery || usesReserve ? hasMemory : isWritable)) return Status.UNKNOWN;
    // They all join one frame.
    syncing = store.add(entry);
    return Status.OK;
  });
  call.letNextStart();
  if (syncing === undefined || (await syncing)) return { isWritable, statuses };
  return {
    isWritable: false,
    statuses: statuses.map((each) => (each === Status.OK ? Status.UNKNOWN : each)),
  };
}

async function readEntries(
  serving: Serving | undefined,
  { storeId, ledgerId, fence, entryIds, maxBytes }: RequestOf<typeof ReadEntries>,
): Promise<ResponseInput<typeof ReadEntries>> {
  const refusal = { status: Status.UNKNOWN, lastConfirmed: -1, entries: [] };
  const isWellFormed =
    ledgerId >= 0 &&
    entryIds.length <= MAX_READ_ENTRIES &&
    entryIds.every((id, at) => id > (entryIds[at - 1] ?? -1));
  if (serving?.store.id !== storeId || !isWellFormed) return refusal;
  const { store, ledgers } = serving;
  if (fence && !(await store.fence(ledgerId))) return refusal;
  const last = fence ? await store.reader.lastIntact(ledgerId) : undefined;
  const lookups = await store.reader.read(ledgerId, entryIds, Math.min(maxBytes, MAX_READ_BYTES));
  // Once a ledger has ended, an entry that was acknowledged here may have been collected.
  const absent = hasEnded(ledgers, ledgerId) ? Status.UNKNOWN : Status.ABSENT;
  return {
    status: Status.OK,
    lastConfirmed: last?.lastConfirmed ?? -1,
    entries: lookups.map((found) =>
      typeof found === 'object'
        ? { status: Status.OK, bytes: found.bytes }
        : { status: found === 'absent' ? absent : Status.UNKNOWN, bytes: NO_BYTES },
    ),
  };
}

async function inspect(
  serving: Serving | undefined,
  { ledgers: ranges }: RequestOf<typeof InspectBookie>,
): Promise<ResponseInput<typeof InspectBookie>> {
  if (serving === undefined || ranges.length > MAX_INSPECTED_RANGES)
    return { status: Status.UNKNOWN, ledgers: [] };
  const { store, upkeep } = serving;
  const ledgers = [];
  for (const { ledgerId, fromEntry, toEntry } of ranges) {
    const last = hasEnded(serving.ledgers, ledgerId) ? undefined : await store.reader.lastIntact(ledgerId);
    ledgers.push({
      entryCount: await store.reader.countHeld(ledgerId, fromEntry, toEntry),
      lastEntry: last?.entryId ?? -1,
      endOffset: last?.summary.endOffset ?? -1,
      sizeBytes: last?.summary.sizeBytes ?? -1,
    });
  }
  const [capacityBytes] = await Promise.all([store.space.capacityBytes(), store.space.measure()]);
  upkeep.collect();
  const space = {
    ...store.holdings.usage,
    capacityBytes,
    freeBytes: store.space.freeBytes,
    reclaimedBytes: store.checkpointer.reclaimedBytes,
    addedBytes: store.addedBytes,
  };
  return { status: Status.OK, storeId: store.id, space, ledgers };
}
