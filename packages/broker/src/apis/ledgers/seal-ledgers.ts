import { SyncMetadata, WantLedgersSealed } from '@lograft/metadata';
import { type Caller, errorFields, type Refusal, refusal, SealLedgers } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenSealLedgers } from '../../access/screens/topics.ts';
import { adminTimeoutMs } from '../../admin-timeout.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, findLedgerTopic } from './calls.ts';

/** SealLedgers asks the owners of a topic's partitions to roll, and waits until they have. */
export function sealLedgers(context: Context): Handler {
  return defineHandler(SealLedgers, caughtUp(context, screenSealLedgers), async (request, { caller }) => {
    const outcome = await seal(context, request.topic, caller, adminTimeoutMs(request.timeoutMs));
    return { ...errorFields(outcome), ledgerIds: outcome.ok ? outcome.ledgerIds : [] };
  });
}

async function seal(
  { host, cluster, controller }: Context,
  topic: string,
  origin: Caller,
  timeoutMs: number,
): Promise<{ readonly ok: true; readonly ledgerIds: number[] } | Refusal> {
  const deadlineMs = host.clock.monotonicMs() + timeoutMs;
  const remainingMs = (): number => deadlineMs - host.clock.monotonicMs();
  const synced = await controller.call(SyncMetadata, {}, timeoutMs);
  const found = synced.ok ? findLedgerTopic(cluster.image, topic) : synced;
  if (!found.ok) return found;

  const { ledgers } = cluster.image;
  const isOpen = (id: number): boolean => ledgers.byId.get(id)?.sealed === null;
  const ledgerIds = found.topic.partitions
    .flatMap(({ topicId, index }) => ledgers.chain(topicId, index).ledgers.at(-1)?.id ?? [])
    .filter(isOpen)
    .sort((a, b) => a - b);
  const wanted = await controller.call(WantLedgersSealed, { origin, ledgerIds }, remainingMs());
  if (!wanted.ok) return wanted;
  if (!(await cluster.changed.until(() => !ledgerIds.some(isOpen), remainingMs()))) {
    const message = `Ledger ${ledgerIds.find(isOpen)} is still open, and will be sealed once it has an owner and enough bookies.`;
    return refusal('REQUEST_TIMED_OUT', message);
  }
  // One that had no entry has been removed.
  return { ok: true, ledgerIds: ledgerIds.filter((id) => ledgers.byId.has(id)) };
}
