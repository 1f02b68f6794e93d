import { type Census, takeCensus } from '@lograft/ledger';
import type { Image, LedgerState } from '@lograft/metadata';
import {
  DescribeLedgers,
  ErrorCode,
  errorFields,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import { screenDescribeLedgers } from '../../access/screens/cluster.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { bookieIdsOf, catchUp, type Context, findLedgerTopic, inspect } from './calls.ts';

/** How many ledgers the bookies are asked about for one page. */
const PAGE_LEDGERS = 250;
const ANY = -1;

type Description = ResponseInput<typeof DescribeLedgers>['ledgers'][number];

/** DescribeLedgers gives ledgers' metadata, and beside it what each of their bookies says that it holds. */
export function describeLedgers(context: Context): Handler {
  return defineHandler(DescribeLedgers, screenDescribeLedgers, async (request) => {
    await catchUp(context);
    const { image } = context.cluster;
    const page = selectPage(image, request);
    if (!page.ok) return { ...errorFields(page), ledgers: [] };
    const censuses = await inspect(context, (inspection) => takeCensus(inspection, page.ledgers));
    const ledgers = censuses
      .filter(({ isUnderReplicated }) => isUnderReplicated || !request.onlyUnderReplicated)
      .flatMap((census) => describe(image, census) ?? []);
    return { errorCode: ErrorCode.NONE, nextId: page.nextId, ledgers };
  });
}

function selectPage(
  image: Image,
  { topic, partition, bookieId, ledgerId, firstId }: RequestOf<typeof DescribeLedgers>,
): { readonly ok: true; readonly ledgers: LedgerState[]; readonly nextId: number } | Refusal {
  const found = topic === null ? undefined : findLedgerTopic(image, topic);
  if (found?.ok === false) return found;
  if (bookieId !== ANY && !image.ledgers.bookies.has(bookieId))
    return refusal('INVALID_REQUEST', `The cluster has no bookie ${bookieId}.`);
  const ledgers: LedgerState[] = [];
  for (const ledger of image.ledgers.byId.values()) {
    if (ledger.id < firstId || (ledgerId !== ANY && ledger.id !== ledgerId)) continue;
    if (found !== undefined && ledger.topicId !== found.topic.id) continue;
    if (partition !== ANY && ledger.index !== partition) continue;
    if (bookieId !== ANY && !bookieIdsOf(ledger).has(bookieId)) continue;
    if (ledgers.length === PAGE_LEDGERS) return { ok: true, ledgers, nextId: ledger.id };
    ledgers.push(ledger);
  }
  return { ok: true, ledgers, nextId: -1 };
}

/** Undefined if the ledger was deleted while its bookies were asked, who may have dropped it already. */
function describe(
  image: Image,
  { ledger, extent, copies, isUnderReplicated }: Census,
): Description | undefined {
  const topic = image.topics.get(ledger.topicId);
  const partition = topic?.partitions[ledger.index];
  if (topic === undefined || partition === undefined || image.ledgers.wasDeleted(ledger.id)) return undefined;
  const openState = ledger.leaderEpoch < partition.leaderEpoch ? 'IN_RECOVERY' : 'OPEN';
  return {
    ...ledger,
    ...extent,
    topic: topic.name,
    partition: ledger.index,
    state: ledger.sealed === null ? openState : 'SEALED',
    openedAtMs: ledger.openedWallMs,
    ensembles: ledger.fragments.map(({ firstEntry, ensemble }) => ({
      firstEntry,
      bookieIds: ensemble.map(({ bookieId }) => bookieId),
    })),
    copies: copies.map((copy) => ({ ...copy, heldEntries: copy.heldEntries ?? -1 })),
    isUnderReplicated,
  };
}
