import { ClientError, type Producer, type ProducerRecord } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { isExpected } from '../failure.ts';
import { counted } from '../progress.ts';

/** Short records cost far more in objects than in the bytes that the producer bounds. */
const MAX_UNSETTLED_RECORDS = 4000;
const UNKNOWN_PARTITION_ADVICE = ' Give the topic as many partitions as the source, or add --repartition.';

interface Failure {
  readonly error: unknown;
  /** How many records came before the one that failed. */
  readonly index: number;
  /** Absent if the error names it already. */
  readonly lineNumber?: number | undefined;
}

/** Hands records to the producer, and keeps what a user needs in order to carry on after a failure. */
export class Deliveries {
  storedCount = 0;
  #handedCount = 0;
  #hasUnknownOutcome = false;
  #firstFailure: Failure | undefined;
  readonly #failing = new AbortController();
  readonly #unsettled = new Set<Promise<void>>();

  constructor(
    private readonly producer: Producer,
    /** Whether the records' partitions are those that their lines name. */
    private readonly keepsPartitions: boolean,
  ) {}

  /** Aborted by the first failure. */
  get failed(): AbortSignal {
    return this.#failing.signal;
  }

  /** Resolves when the producer has taken the records, which is before they are stored. */
  async send(records: readonly ProducerRecord[], lineNumbers: readonly number[]): Promise<void> {
    while (this.#handedCount - this.storedCount >= MAX_UNSETTLED_RECORDS && !this.failed.aborted)
      await this.#unsettled.values().next().value;
    await this.producer.ready();
    if (this.failed.aborted || records.length === 0) return;
    const firstIndex = this.#handedCount;
    this.#handedCount += records.length;
    const settled = this.producer
      .sendMany(records)
      .then(
        (stored) => void (this.storedCount += stored.length),
        (error: unknown) => {
          const results = (error instanceof ClientError && error.results) || [error];
          results.forEach((result, index) => {
            if (!(result instanceof Error)) this.storedCount++;
            else this.#fail({ error: result, index: firstIndex + index, lineNumber: lineNumbers[index] });
          });
        },
      )
      .finally(() => this.#unsettled.delete(settled));
    this.#unsettled.add(settled);
  }

  /** For a failure of the input, which comes after every record that was handed over. */
  stop(error: unknown): void {
    this.#fail({ error, index: this.#handedCount });
  }

  /** Waits for what is under way, and then throws for the failure that came first in the input. */
  async finish(): Promise<void> {
    await Promise.all([this.producer.close(), ...this.#unsettled]);
    if (this.#firstFailure !== undefined) throw this.#explain(this.#firstFailure);
  }

  #fail(failure: Failure): void {
    if (failure.index < (this.#firstFailure?.index ?? Infinity)) this.#firstFailure = failure;
    this.#hasUnknownOutcome ||= failure.error instanceof ClientError && failure.error.isOutcomeUnknown;
    this.#failing.abort();
  }

  #explain({ error, index, lineNumber }: Failure): unknown {
    if (!isExpected(error)) return error;
    const laterCount = this.storedCount - index;
    const notes = [
      lineNumber === undefined ? '' : `line ${lineNumber}; `,
      `${counted(this.storedCount, 'record')} ${this.storedCount === 1 ? 'was' : 'were'} sent`,
      laterCount > 0 ? `, ${laterCount} of them from later lines` : '',
      this.#hasUnknownOutcome ? ', and more may have been stored' : '',
    ];
    const isUnplaced = error instanceof ClientError && error.code === 'UNKNOWN_PARTITION';
    const advice = isUnplaced && this.keepsPartitions ? UNKNOWN_PARTITION_ADVICE : '';
    return new OperatorError(`${error.message.replace(/\.$/, '')} (${notes.join('')}).${advice}`);
  }
}
