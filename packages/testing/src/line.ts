// The test's end of one cluster's calls. It has no timer, so a runner's fake ones cannot hold it up.
import { isUint8Array } from 'node:util/types';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { Calls, Reply, Request } from './messages.ts';
import { sharedThread } from './shared-thread.ts';

export class Line {
  readonly #thread = sharedThread();
  readonly #port: MessagePort;
  readonly #closed: Promise<unknown>;
  readonly #pending = new Map<number, (reply: Reply) => void>();
  #nextId = 0;
  #closing: Promise<void> | undefined;
  #breakdown: string | undefined;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1.on('message', (reply: Reply) => this.#settle(reply));
    this.#closed = new Promise((resolve) => port1.once('close', resolve));
    // The thread's end closes the port first, and only then tells why.
    port1.once('close', () => this.#pending.size > 0 && this.#thread.ref());
    this.#thread.on('error', this.#onThreadEnd).on('exit', this.#onThreadEnd);
    this.#thread.postMessage(port2, [port2]);
  }

  async call<Method extends keyof Calls>(
    method: Method,
    ...args: Parameters<Calls[Method]>
  ): Promise<ReturnType<Calls[Method]>> {
    if (this.#closing !== undefined)
      throw new Error(`${method} was called on a cluster that has been stopped.`);
    if (this.#breakdown !== undefined) throw new Error(this.#breakdown);
    const reply = await this.#exchange({ id: this.#nextId++, method, args });
    // Made here, its stack leads to the test's own line.
    if ('failure' in reply) throw new Error(reply.failure);
    return adopt(reply.value) as ReturnType<Calls[Method]>;
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#hangUp());
  }

  async #hangUp(): Promise<void> {
    try {
      if (this.#breakdown === undefined) await this.call('close');
    } finally {
      this.#thread.off('error', this.#onThreadEnd).off('exit', this.#onThreadEnd);
      this.#port.ref();
      this.#port.close();
      await this.#closed;
    }
  }

  #exchange(request: Request): Promise<Reply> {
    try {
      this.#port.postMessage(request);
    } catch (error) {
      throw new TypeError(`${request.method} takes only plain data: ${(error as Error).message}`, {
        cause: error,
      });
    }
    // Only a call in progress keeps the process alive, so a test that fails before `stop` does not hang its runner.
    this.#port.ref();
    return new Promise((resolve) => this.#pending.set(request.id, resolve));
  }

  #settle(reply: Reply): void {
    this.#pending.get(reply.id)?.(reply);
    this.#pending.delete(reply.id);
    if (this.#pending.size === 0) this.#port.unref();
  }

  readonly #onThreadEnd = (cause: Error | number): void => {
    const reason = typeof cause === 'number' ? `exit code ${cause}` : cause.message;
    const failure = (this.#breakdown ??= `The thread that runs the clusters has ended: ${reason}`);
    for (const id of this.#pending.keys()) this.#settle({ id, failure });
  };
}

/** A message loses its Buffers, and under Jest its arrays and objects are not the test's own kinds. */
function adopt(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (isUint8Array(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  if (Array.isArray(value)) return Array.from(value, adopt);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, adopt(each)]));
}
