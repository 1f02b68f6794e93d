// How each request changes a transaction. Every function is pure, and gives back the same object if nothing changes.
//
//     Empty, Complete* --add--> Ongoing --end, timeout or takeover--> Prepare* --markers written--> Complete*
//
// None but `complete` is given a transaction that is ending: requests wait until it has ended.
import { type Refusal, refusal } from '@lograft/protocol';
import { NO_PRODUCER, type Producer, type TopicPartition, type Transaction } from './transaction.ts';

/** Never given to a producer, so that it is always left for fencing one. */
const LAST_EPOCH = 2 ** 15 - 1;

export const NO_PRODUCER_ID_LEFT = refusal(
  'COORDINATOR_LOAD_IN_PROGRESS',
  'The controller has not granted this broker more producer ids yet.',
);
const UNKNOWN_PRODUCER = refusal(
  'INVALID_PRODUCER_ID_MAPPING',
  'The transactional id is unknown, or belongs to another producer id.',
);
const FENCED = refusal('PRODUCER_FENCED', 'The transactional id has moved on to another producer epoch.');

export type Outcome = Transaction | Refusal;

export interface Moment {
  readonly nowMs: number;
  /** Undefined if the broker has none at hand. */
  takeProducerId(): bigint | undefined;
}

/**
 * Gives the id to a new producer, or a new epoch to the `claimed` one. An open transaction is only aborted here:
 * the request must be judged again once that is complete.
 */
export function initProducer(
  current: Transaction | undefined,
  claimed: Producer | undefined,
  timeoutMs: number,
  moment: Moment,
): Outcome {
  const empty = ({ producerId, producerEpoch }: Producer): Transaction => ({
    state: 'Empty',
    producerId,
    producerEpoch,
    previous: claimed ?? NO_PRODUCER,
    nextProducerId: -1n,
    bumpsEpoch: false,
    timeoutMs,
    partitions: new Map(),
    startMs: -1,
    updateMs: moment.nowMs,
  });
  if (current !== undefined && claimed !== undefined && !isSame(claimed, current))
    return isSame(claimed, current.previous) ? empty(current) : FENCED;
  if (current?.state === 'Ongoing') return fence(current, moment);
  if (current !== undefined && !isExhausted(current))
    return empty({ producerId: current.producerId, producerEpoch: current.producerEpoch + 1 });
  const producerId = moment.takeProducerId();
  return producerId === undefined ? NO_PRODUCER_ID_LEFT : empty({ producerId, producerEpoch: 0 });
}

/** Refuses anyone but the id's present producer. */
export function checkProducer(current: Transaction | undefined, producer: Producer): Outcome {
  if (current?.producerId !== producer.producerId) return UNKNOWN_PRODUCER;
  return current.producerEpoch === producer.producerEpoch ? current : FENCED;
}

/** The first partition begins the transaction, and starts its timeout. */
export function addPartitions(
  current: Transaction | undefined,
  producer: Producer,
  added: readonly TopicPartition[],
  bumpsEpoch: boolean,
  { nowMs }: Moment,
): Outcome {
  const own = checkProducer(current, producer);
  if ('ok' in own) return own;
  const isOngoing = own.state === 'Ongoing';
  if (isOngoing && added.every((partition) => includes(own, partition))) return own;
  const partitions = new Map(Array.from(own.partitions, ([topic, indexes]) => [topic, new Set(indexes)]));
  for (const { topic, index } of added)
    partitions.set(topic, (partitions.get(topic) ?? new Set()).add(index));
  const startMs = isOngoing ? own.startMs : nowMs;
  // Whoever begins a transaction has heard of this epoch, so a request under the last one is late, and no retry.
  const previous = NO_PRODUCER;
  return { ...own, state: 'Ongoing', previous, bumpsEpoch, partitions, startMs, updateMs: nowMs };
}

export function includes({ partitions }: Transaction, { topic, index }: TopicPartition): boolean {
  return partitions.get(topic)?.has(index) ?? false;
}

/** The older protocol keeps the epoch, so it cannot tell a retry from a request that was delayed past its time. */
export function endKeepingEpoch(
  current: Transaction | undefined,
  producer: Producer,
  isCommit: boolean,
  { nowMs }: Moment,
): Outcome {
  const own = checkProducer(current, producer);
  if ('ok' in own) return own;
  if (own.state !== 'Ongoing') return repeatEnd(own, isCommit);
  return { ...own, state: isCommit ? 'PrepareCommit' : 'PrepareAbort', bumpsEpoch: false, updateMs: nowMs };
}

/** Each transaction has an epoch of its own, so nothing that is late for one can join the next. */
export function endBumpingEpoch(
  current: Transaction | undefined,
  producer: Producer,
  isCommit: boolean,
  moment: Moment,
): Outcome {
  const isComplete = current?.state === 'CompleteCommit' || current?.state === 'CompleteAbort';
  if (isComplete && current.bumpsEpoch && isSame(producer, current.previous))
    return repeatEnd(current, isCommit);
  const own = checkProducer(current, producer);
  if ('ok' in own) return own;
  if (own.state === 'Ongoing') return prepareBump(own, isCommit, moment);
  // The producer cannot know whether a write of its own is still on the way, so it may always abort.
  return isCommit ? wrongState(own, isCommit) : prepareBump({ ...own, startMs: moment.nowMs }, false, moment);
}

/** Aborts under a new epoch, which shuts the producer out of every partition that it has written to. */
export function fence(ongoing: Transaction, moment: Moment): Outcome {
  return prepareBump(ongoing, false, moment);
}

export function complete(ending: Transaction, nowMs: number): Transaction {
  return {
    ...ending,
    ...successorOf(ending),
    state: ending.state === 'PrepareCommit' ? 'CompleteCommit' : 'CompleteAbort',
    nextProducerId: -1n,
    partitions: new Map(),
    updateMs: nowMs,
  };
}

/** Who the producer is from its next transaction on. */
export function successorOf({ producerId, producerEpoch, nextProducerId }: Transaction): Producer {
  return nextProducerId === -1n
    ? { producerId, producerEpoch }
    : { producerId: nextProducerId, producerEpoch: 0 };
}

function prepareBump(current: Transaction, isCommit: boolean, moment: Moment): Outcome {
  const { producerId, producerEpoch } = current;
  const nextProducerId = isExhausted(current) ? moment.takeProducerId() : -1n;
  if (nextProducerId === undefined) return NO_PRODUCER_ID_LEFT;
  return {
    ...current,
    state: isCommit ? 'PrepareCommit' : 'PrepareAbort',
    producerEpoch: Math.min(producerEpoch + 1, LAST_EPOCH),
    previous: { producerId, producerEpoch },
    nextProducerId,
    bumpsEpoch: true,
    updateMs: moment.nowMs,
  };
}

function repeatEnd(current: Transaction, isCommit: boolean): Outcome {
  return current.state === (isCommit ? 'CompleteCommit' : 'CompleteAbort')
    ? current
    : wrongState(current, isCommit);
}

function wrongState({ state }: Transaction, isCommit: boolean): Refusal {
  const wish = isCommit ? 'committed' : 'aborted';
  return refusal('INVALID_TXN_STATE', `A transaction whose state is ${state} cannot be ${wish}.`);
}

function isExhausted({ producerEpoch }: Producer): boolean {
  return producerEpoch >= LAST_EPOCH - 1;
}

function isSame(a: Producer, b: Producer): boolean {
  return a.producerId === b.producerId && a.producerEpoch === b.producerEpoch && a.producerId >= 0n;
}
