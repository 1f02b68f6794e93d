import { AllocateProducerIds } from '@lograft/metadata';
import type { ControllerChannel } from './controller-channel.ts';

const ALLOCATE_TIMEOUT_MS = 2000;

/** Hands out ids from blocks that the controller has committed, so that no two producers ever share one. */
export class ProducerIds {
  private nextId = 0n;
  private endId = 0n;
  private allocating: Promise<boolean> | undefined;

  constructor(private readonly controller: ControllerChannel) {}

  /** Undefined if the block is used up and the controller cannot be reached. */
  async next(): Promise<bigint | undefined> {
    while (this.nextId >= this.endId) if (!(await this.refill())) return undefined;
    return this.take();
  }

  /** Undefined if the block is used up. */
  take(): bigint | undefined {
    return this.nextId < this.endId ? this.nextId++ : undefined;
  }

  /** Gets another block if this one is used up, and says whether there are ids to take. */
  async refill(): Promise<boolean> {
    return this.nextId < this.endId || (this.allocating ??= this.allocate());
  }

  private async allocate(): Promise<boolean> {
    const outcome = await this.controller.ask(AllocateProducerIds, {}, ALLOCATE_TIMEOUT_MS);
    this.allocating = undefined;
    if (!outcome.ok) return false;
    this.nextId = outcome.reply.firstProducerId;
    this.endId = this.nextId + BigInt(outcome.reply.count);
    return true;
  }
}
