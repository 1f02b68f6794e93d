import { Signal } from '../signal.ts';
import type { RecordMetadata } from './producer-record.ts';

/** The records sent between two calls of `flush`. */
interface Generation {
  unsettled: number;
}

/** One record's place among the outstanding ones. It is settled exactly once. */
export interface Delivery {
  readonly timestamp: number;
  readonly heldBytes: number;
  readonly generation: Generation;
  readonly resolve: (metadata: RecordMetadata) => void;
  readonly reject: (error: unknown) => void;
}

/** Accounts for the records that have been sent and have neither been stored nor failed. */
export class Outstanding {
  heldBytes = 0;
  readonly changed = new Signal();
  private generation: Generation = { unsettled: 0 };
  private flushed: Promise<unknown> = Promise.resolve();
  private flushes = 0;

  get isFlushing(): boolean {
    return this.flushes > 0;
  }

  add(record: Omit<Delivery, 'generation'>): Delivery {
    const { timestamp, heldBytes, resolve, reject } = record;
    this.heldBytes += heldBytes;
    this.generation.unsettled += 1;
    return { timestamp, heldBytes, generation: this.generation, resolve, reject };
  }

  succeed(delivery: Delivery, metadata: RecordMetadata): void {
    delivery.resolve(metadata);
    this.remove(delivery);
  }

  fail(delivery: Delivery, error: unknown): void {
    delivery.reject(error);
    this.remove(delivery);
  }

  /** Waits for the records that are outstanding now, and not for later ones. */
  async flush(): Promise<void> {
    const { generation } = this;
    this.generation = { unsettled: 0 };
    this.flushes += 1;
    await (this.flushed = this.flushed.then(() => this.changed.until(() => generation.unsettled === 0)));
    this.flushes -= 1;
  }

  private remove(delivery: Delivery): void {
    this.heldBytes -= delivery.heldBytes;
    delivery.generation.unsettled -= 1;
    this.changed.notify();
  }
}
