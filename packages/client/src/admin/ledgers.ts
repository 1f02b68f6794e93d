import {
  DecommissionBookie,
  DescribeBookies,
  DescribeLedgers,
  MovePartition,
  type ResponseOf,
  SealLedgers,
} from '@lograft/protocol';
import { accepted, ClientError } from '../client-error.ts';
import { partitionLabel, topicLabel, type TopicPartition } from '../cluster/topic.ts';
import { checkOptions, flag, required, text, wholeNumber } from '../option-rules.ts';
import { checkName, partitionRules } from './arguments.ts';
import type { Calls } from './calls.ts';
import type { BookieDescription, LedgerDescription, LedgerFilter } from './ledger-types.ts';
import type { ChangeOptions } from './types.ts';

const ANY = -1;
const NO_ANSWER = -1;
const LAST_PAGE = -1;
/** Far more than any cluster has. It stops a broker that would hand out pages for ever. */
const MAX_PAGES = 20_000;

export async function describeBookies(calls: Calls): Promise<BookieDescription[]> {
  const { bookies } = await calls.read('describe the bookies', async () =>
    accepted(await served(calls.cluster.askAny(DescribeBookies, {})), 'its bookies'),
  );
  return bookies.map((bookie) => ({
    ...bookie,
    rack: bookie.rack ?? undefined,
    space: bookie.space ?? undefined,
  }));
}

export async function describeLedgers(calls: Calls, filter: LedgerFilter): Promise<LedgerDescription[]> {
  checkOptions('describeLedgers', filter, {
    topic: text,
    partition: wholeNumber(0),
    bookieId: wholeNumber(0),
    ledgerId: wholeNumber(0, Number.MAX_SAFE_INTEGER),
    onlyUnderReplicated: flag,
  });
  const {
    topic = null,
    partition = ANY,
    bookieId = ANY,
    ledgerId = ANY,
    onlyUnderReplicated = false,
  } = filter;
  const request = { topic, partition, bookieId, ledgerId, onlyUnderReplicated };
  const subject = topic === null ? 'its ledgers' : topicLabel(topic);
  const pages: LedgerDescription[][] = [];
  for (let firstId = 0; firstId !== LAST_PAGE;) {
    if (pages.length === MAX_PAGES)
      throw new ClientError('INVALID_RESPONSE', "The broker's list of ledgers does not end.");
    const page = { ...request, firstId };
    const { ledgers, nextId } = await calls.read('describe ledgers', async () =>
      accepted(await served(calls.cluster.askAny(DescribeLedgers, page)), subject),
    );
    pages.push(ledgers.map(toDescription));
    firstId = nextId;
  }
  return pages.flat();
}

function toDescription(ledger: ResponseOf<typeof DescribeLedgers>['ledgers'][number]): LedgerDescription {
  const copies = ledger.copies.map((copy) => ({
    ...copy,
    heldEntries: copy.heldEntries === NO_ANSWER ? undefined : copy.heldEntries,
  }));
  return { ...ledger, copies };
}

export async function decommissionBookie(
  calls: Calls,
  bookieId: number,
  options: ChangeOptions & { readonly cancel?: boolean | undefined },
): Promise<void> {
  checkOptions('decommissionBookie', { bookieId }, { bookieId: required(wholeNumber(0)) });
  checkOptions('decommissionBookie', options, { cancel: flag, validateOnly: flag });
  const { cancel = false, validateOnly = false } = options;
  const request = { bookieId, isCancelled: cancel, validateOnly, timeoutMs: calls.brokerTimeoutMs };
  const subject = `bookie ${bookieId}`;
  await calls.change(`${request.isCancelled ? 'take back' : 'decommission'} ${subject}`, async (controller) =>
    accepted(await served(controller.request(DecommissionBookie, request)), subject),
  );
}

export async function sealLedgers(calls: Calls, topic: string): Promise<number[]> {
  checkName('topic', topic);
  const request = { topic, timeoutMs: calls.brokerTimeoutMs };
  const { ledgerIds } = await calls.change(`seal the ledgers of ${topicLabel(topic)}`, async (controller) =>
    accepted(await served(controller.request(SealLedgers, request)), topicLabel(topic)),
  );
  return ledgerIds;
}

export async function movePartition(calls: Calls, place: TopicPartition, brokerId: number): Promise<void> {
  checkOptions('movePartition', place, partitionRules);
  checkOptions('movePartition', { brokerId }, { brokerId: required(wholeNumber(0)) });
  const request = { ...place, brokerId, timeoutMs: calls.brokerTimeoutMs };
  const subject = partitionLabel(place);
  await calls.change(`move ${subject}`, async (controller) =>
    accepted(await served(controller.request(MovePartition, request)), subject),
  );
  await calls.untilSeen(
    subject,
    async () => (await calls.freshTopic(place.topic)).partitions[place.partition]?.leader === brokerId,
  );
}

function served<Response>(asking: Promise<Response>): Promise<Response> {
  return asking.catch((cause: unknown) => {
    if (!(cause instanceof ClientError && cause.code === 'UNSUPPORTED_VERSION')) throw cause;
    throw new ClientError(cause.code, "This cluster has no ledger storage, which is Lograft's own.", {
      cause,
    });
  });
}
