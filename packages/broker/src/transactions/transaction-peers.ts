import {
  checkTransactionalId,
  partitionFor,
  TransactionCoordinator,
  TRANSACTIONS_TOPIC,
  type TransactionSettings,
} from '@lograft/coordinator';
import {
  defineService,
  ErrorCode,
  type ErrorName,
  type Refusal,
  refusal,
  type Service,
} from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import { type MarkerContext, Markers } from './markers.ts';
import { Outbox } from './outbox.ts';
import { type Enlistment, EnlistPartitions } from './peer-apis.ts';

const FIRST_ABORTABLE_PRODUCE_VERSION = 11;
const FIRST_ADDING_PRODUCE_VERSION = 12;

/** The coordinator gave no verdict, and may give one when it is asked again. */
const PASSING_ERRORS: ReadonlySet<ErrorName> = new Set([
  'NETWORK_EXCEPTION',
  'COORDINATOR_LOAD_IN_PROGRESS',
  'COORDINATOR_NOT_AVAILABLE',
  'NOT_COORDINATOR',
  'UNKNOWN_TOPIC_OR_PARTITION',
]);

/** What a version of Produce or TxnOffsetCommit can do. */
interface Dialect {
  readonly mayAdd: boolean;
  readonly knowsAbortable: boolean;
  /** An error that its clients retry without looking for another broker. */
  readonly retryError: ErrorName;
}

type Write = Omit<Enlistment, 'mayAdd'>;

/** This broker's transaction coordinator, and its dealings with the other brokers' coordinators and partitions. */
export class TransactionPeers {
  readonly coordinator: TransactionCoordinator;
  readonly services: readonly Service[];
  private readonly markers: Markers;
  private readonly outbox: Outbox<Enlistment>;

  constructor(
    private readonly context: MarkerContext & Pick<BrokerContext, 'producerIds'>,
    settings: TransactionSettings,
  ) {
    const { host, config, cluster, partitions, producerIds } = context;
    const here = { nodeId: config.nodeId, image: cluster.image };
    this.markers = new Markers(context);
    const around = { ...here, partitions, producerIds, markers: this.markers };
    this.coordinator = new TransactionCoordinator(host, around, settings);
    this.outbox = new Outbox(host, {
      ...here,
      serve: (items) => this.serve(items),
      request: (connection, items, { timeoutMs }) =>
        connection.request(EnlistPartitions, 0, { items }, timeoutMs),
    });
    const enlisting = defineService(EnlistPartitions, async ({ items }, call) => {
      const answers = this.serve(items);
      call.letNextStart();
      return { errorCodes: (await Promise.all(answers)).map((error) => ErrorCode[error]) };
    });
    this.services = [enlisting, this.markers.service];
  }

  onMetadataChange(): void {
    for (const part of [this.coordinator, this.outbox, this.markers.outbox]) part.onMetadataChange();
  }

  close(): void {
    for (const part of [this.coordinator, this.outbox, this.markers.outbox]) part.close();
  }

  /** Before a transaction's first write to a partition. A refusal is the one to give in that version of Produce. */
  async enlist(write: Write, produceVersion: number): Promise<Refusal | undefined> {
    const mayAdd = produceVersion >= FIRST_ADDING_PRODUCE_VERSION;
    if (!mayAdd && !this.coordinator.settings.verifiesPartitions) return undefined;
    const knowsAbortable = produceVersion >= FIRST_ABORTABLE_PRODUCE_VERSION;
    return this.ask(write, { mayAdd, knowsAbortable, retryError: 'NOT_ENOUGH_REPLICAS' });
  }

  /** Has the transaction's coordinator verify, or add, the partition. Calls in one turn share a request. */
  async ask(write: Write, { mayAdd, knowsAbortable, retryError }: Dialect): Promise<Refusal | undefined> {
    const { transactionalId } = write;
    const badId = checkTransactionalId(transactionalId);
    if (badId !== undefined) return badId;
    const states = this.context.cluster.image.topicNamed(TRANSACTIONS_TOPIC)?.partitions ?? [];
    const coordinatorId = states[partitionFor(transactionalId, states.length)]?.leader ?? -1;
    const error = await this.outbox.send(coordinatorId, { ...write, mayAdd });
    if (error === 'NONE') return undefined;
    if (error === 'PRODUCER_FENCED')
      return refusal(
        'INVALID_PRODUCER_EPOCH',
        'The transactional id has moved on to another producer epoch.',
      );
    if (error === 'TRANSACTION_ABORTABLE')
      return refusal(
        knowsAbortable ? error : 'INVALID_TXN_STATE',
        'The partition was not added to the transaction.',
      );
    const isPassing = PASSING_ERRORS.has(error) || (error === 'CONCURRENT_TRANSACTIONS' && !mayAdd);
    return refusal(
      isPassing ? retryError : error,
      `The transaction's coordinator did not confirm the write: ${error}.`,
    );
  }

  /** The partitions of one Produce come in a run, and are added in one record. */
  private serve(items: readonly Enlistment[]): Promise<ErrorName>[] {
    const runs: [Enlistment, ...Enlistment[]][] = [];
    for (const item of items) {
      const run = runs.at(-1);
      if (run !== undefined && isSameRequest(run[0], item)) run.push(item);
      else runs.push([item]);
    }
    return runs.flatMap((run) => {
      const answers = this.coordinator.enlist(run[0], run, run[0].mayAdd);
      return run.map(async (_, position) => (await answers)[position]?.error ?? 'NONE');
    });
  }
}

function isSameRequest(a: Enlistment, b: Enlistment): boolean {
  return (
    a.transactionalId === b.transactionalId &&
    a.producerId === b.producerId &&
    a.producerEpoch === b.producerEpoch &&
    a.mayAdd === b.mayAdd
  );
}
