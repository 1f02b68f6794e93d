import type { LedgerState } from '@lograft/metadata';
import type { ProducerState } from '@lograft/partition';
import { readBatchHeader, readMarker } from '@lograft/protocol';
import { LedgerRecovery } from '../client/ledger-recovery.ts';
import { isSnapshot, payloadOf } from '../entry.ts';
import { scan, UnreadableEntryError } from './ledger-scan.ts';
import type { Ownership } from './ownership.ts';

const FIRST_RETRY_MS = 25;
const MAX_RETRY_MS = 500;
/** Bookies that start together with their owner are missed for a moment, which is nothing to report. */
const QUIET_ATTEMPTS = 6;

/**
 * Seals what the last owner left open, and brings the producers up to the chain's end. No entry moves. It tries for
 * as long as the ownership lasts, and says whether it succeeded: going on without an entry could lose a record.
 */
export async function takeOver(ownership: Ownership, producers: ProducerState): Promise<boolean> {
  const { progress } = ownership.context;
  for (let attempt = 0; !ownership.isOver; attempt += 1) {
    const obstacle = (await sealTail(ownership)) ?? (await replay(ownership, producers));
    if (obstacle === undefined || ownership.isOver) break;
    if (attempt >= QUIET_ATTEMPTS) ownership.complain(`${ownership.name} is offline: ${obstacle}`);
    await progress.until(() => ownership.isOver, Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** attempt));
  }
  return !ownership.isOver;
}

/** Gives the obstacle, if there is one. */
async function sealTail(ownership: Ownership): Promise<string | undefined> {
  const { bookies, takeovers } = ownership.context;
  const openTail = (): LedgerState | undefined =>
    ownership.chain.ledgers.findLast(({ sealed }) => sealed === null);
  const tail = openTail();
  if (tail === undefined) return undefined;
  const recovered = await takeovers.run(async () =>
    ownership.isOver ? undefined : new LedgerRecovery(bookies, tail).run(),
  );
  if (recovered === undefined || ownership.isOver) return undefined;
  if (!recovered.ok) return recovered.obstacle;

  const { summary, fragments, writtenBack } = recovered;
  await new Promise<void>((resolve) => ownership.propose({ seal: { summary, fragments } }, resolve));
  if (openTail() !== undefined) return `the controller has not sealed ledger ${tail.id}`;
  if (summary.entryCount > 0) {
    ownership.info(
      `Recovered ledger ${tail.id} of ${ownership.name}, which ends at offset ${summary.endOffset}`,
      { writtenBack },
    );
  }
  return undefined;
}

/** Every ledger begins with a snapshot, so the last one is all that is read, and only from its newest. */
async function replay(ownership: Ownership, producers: ProducerState): Promise<string | undefined> {
  const { bookies, takeovers } = ownership.context;
  const ledger = ownership.chain.ledgers.at(-1);
  const summary = ledger?.sealed;
  if (!ledger || !summary || ownership.isOver) return undefined;
  try {
    await takeovers.run(async () => {
      for await (const run of scan(bookies, { ledger, summary }, summary.snapshotEntry)) {
        if (ownership.isOver) return;
        for (const entry of run) {
          const payload = payloadOf(entry);
          if (isSnapshot(entry)) {
            producers.restore(payload);
          } else {
            const header = readBatchHeader(payload);
            producers.apply(header, readMarker(payload, header));
          }
        }
      }
    });
    return undefined;
  } catch (error) {
    if (error instanceof UnreadableEntryError) return error.message;
    throw error;
  }
}
