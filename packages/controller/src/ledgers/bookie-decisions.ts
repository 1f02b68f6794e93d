import {
  type BookieState,
  expectedBookieCount,
  type Image,
  isWritable,
  type LedgerImage,
  type RegisterBookie,
  quorumsOfTopic,
  type SetDecommissioned,
} from '@lograft/metadata';
import { refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from '../decision.ts';

/** Free space is recorded again when it has changed by this share. */
const SPACE_STEP = 1 / 8;

type Space = Pick<BookieState, 'isReadOnly' | 'freeBytes'>;

/** A new run is live from its first heartbeat. A new store is a new bookie, whatever became of the old one. */
export function registerBookie(
  ledgers: LedgerImage,
  { registration, previousEpoch }: RequestOf<typeof RegisterBookie>,
): Decision<{ epoch: number }> {
  const previous = ledgers.bookies.get(registration.id);
  if (previous?.incarnationId === registration.incarnationId)
    return { ok: true, records: [], reply: { epoch: previous.epoch } };
  if (previousEpoch !== (previous?.epoch ?? -1))
    return refusal('STALE_BROKER_EPOCH', 'The bookie has not seen its latest registration.');
  // The lock on a store proves that the run before is over. With another store, only silence does.
  const sameStore = previous?.storeId === registration.storeId ? previous : undefined;
  if (previous?.isLive && sameStore === undefined)
    return refusal('DUPLICATE_BROKER_REGISTRATION', `A live bookie already has node.id ${registration.id}.`);

  const epoch = previousEpoch + 1;
  const { isReadOnly = false, isDecommissioned = false, freeBytes = 0 } = sameStore ?? {};
  const value = { ...registration, epoch, isLive: false, isReadOnly, isDecommissioned, freeBytes };
  return { ok: true, records: [{ kind: 'bookie', value }], reply: { epoch } };
}

export function hasNewSpace(recorded: Space, reported: Space): boolean {
  const change = Math.abs(reported.freeBytes - recorded.freeBytes);
  return reported.isReadOnly !== recorded.isReadOnly || change > recorded.freeBytes * SPACE_STEP;
}

/** Records what has been seen of one run of a bookie. */
export function reviseBookie(
  ledgers: LedgerImage,
  seen: { id: number; epoch: number; isLive?: boolean; space?: Space | undefined },
): Decision {
  const bookie = ledgers.bookies.get(seen.id);
  if (bookie?.epoch !== seen.epoch) return decided([]);
  const { isLive = bookie.isLive, space = bookie } = seen;
  if (isLive === bookie.isLive && !hasNewSpace(bookie, space)) return decided([]);
  const { isReadOnly, freeBytes } = space;
  return decided([{ kind: 'bookie', value: { ...bookie, isLive, isReadOnly, freeBytes } }]);
}

/** Only marks the bookie. Repair then finds successors for it, as for one that is lost. */
export function setDecommissioned(
  image: Image,
  config: ControllerConfig,
  { bookieId, isDecommissioned, validateOnly }: RequestOf<typeof SetDecommissioned>,
): Decision {
  const bookie = image.ledgers.bookies.get(bookieId);
  if (bookie === undefined) return refusal('INVALID_REQUEST', `The cluster has no bookie ${bookieId}.`);
  if (bookie.isDecommissioned === isDecommissioned) return decided([]);
  const need = isDecommissioned
    ? (neededByTopics(image, config) ?? neededByLedgers(image.ledgers, bookieId))
    : undefined;
  return need === undefined
    ? decided(validateOnly ? [] : [{ kind: 'bookie', value: { ...bookie, isDecommissioned } }])
    : refusal('INVALID_REQUEST', `Bookie ${bookieId} cannot be decommissioned: ${need}.`);
}

function neededByTopics(image: Image, config: ControllerConfig): string | undefined {
  const remaining = expectedBookieCount(image, config.voters) - 1;
  const defaults = image.effectiveSettings(config);
  for (const { name, settings, isLedger } of image.topics.values()) {
    if (!isLedger) continue;
    const { ensembleSize } = quorumsOfTopic(settings, defaults, remaining);
    if (ensembleSize > remaining)
      return `topic ${name} has an ensemble of ${ensembleSize}, and ${remaining} would remain`;
  }
  return undefined;
}

function neededByLedgers(ledgers: LedgerImage, leaverId: number): string | undefined {
  const remaining = [...ledgers.bookies.values()].filter(
    ({ id, isDecommissioned }) => id !== leaverId && !isDecommissioned,
  );
  let heldBytes = 0;
  for (const { id, fragments, ensembleSize, writeQuorum, sealed } of ledgers.byId.values()) {
    const ensembles = fragments
      .map(({ ensemble }) => ensemble.map(({ bookieId }) => bookieId))
      .filter((ids) => ids.includes(leaverId));
    for (const ids of ensembles) {
      const able = remaining.filter((bookie) => ids.includes(bookie.id) || isWritable(bookie)).length;
      if (able < ensembleSize)
        return `ledger ${id} has an ensemble of ${ensembleSize}, and only ${able} of the other bookies could be in it`;
    }
    heldBytes +=
      ((sealed?.sizeBytes ?? 0) * writeQuorum * ensembles.length) / ensembleSize / fragments.length;
  }
  const freeBytes = remaining.filter(isWritable).reduce((sum, bookie) => sum + bookie.freeBytes, 0);
  return heldBytes > freeBytes
    ? `it holds about ${Math.ceil(heldBytes)} bytes, and the other bookies have about ${freeBytes} free`
    : undefined;
}
