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
    while (this.nextId >= this.endId) {
      if (!(await (this.allocating ??= this.allocate()))) return undefined;
    }
    return this.nextId++;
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
