import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { callerOf } from './caller.ts';
import type { Link } from './link.ts';

const HOST = '127.0.0.1';

/** Gives the links that a connection's requests and replies cross. */
type Route = (caller: string) => { readonly requests: Link; readonly replies: Link };
type Chunks = AsyncIterator<Buffer, undefined>;

/** Stands in front of one listener, and carries each connection over the links of whoever made it. */
export class Proxy {
  readonly #server: Server = createServer({ noDelay: true }, (caller) => void this.#serve(caller));

  constructor(
    private readonly port: number,
    private readonly targetPort: number,
    private readonly route: Route,
  ) {}

  async listen(): Promise<void> {
    await once(this.#server.listen(this.port, HOST), 'listening');
  }

  /** Callers are refused from now on. Each connection lasts until one of its ends is seen to close. */
  close(): void {
    this.#server.close();
  }

  async #serve(caller: Socket): Promise<void> {
    // Dialled at once, so that bytes that are held up never reach a later process.
    const target = connect({ host: HOST, port: this.targetPort, noDelay: true });
    const [requests, replies] = [chunksOf(caller), chunksOf(target)];
    const firstReply = next(replies);
    const opening = await Promise.race([readCaller(requests), firstReply.then(() => undefined)]);
    if (opening !== undefined) {
      const links = this.route(opening.caller);
      await Promise.all([
        carry(opening.bytes, requests, links.requests, target),
        firstReply.then((bytes) => carry(bytes, replies, links.replies, caller)),
      ]);
    }
    caller.destroy();
    target.destroy();
  }
}

/** Whether something listens on the port. */
export function accepts(port: number): Promise<boolean> {
  const socket = connect({ host: HOST, port });
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

function chunksOf(socket: Socket): Chunks {
  socket.on('error', () => {}); // It ends the chunks.
  return socket[Symbol.asyncIterator]();
}

/** Undefined at the end, whether that was a close or a reset. */
function next(chunks: Chunks): Promise<Uint8Array | undefined> {
  return chunks.next().then(
    ({ value }) => value,
    () => undefined,
  );
}

async function readCaller(chunks: Chunks): Promise<{ caller: string; bytes: Buffer } | undefined> {
  let bytes = Buffer.alloc(0);
  for (let chunk = await next(chunks); chunk !== undefined; chunk = await next(chunks)) {
    bytes = Buffer.concat([bytes, chunk]);
    const caller = callerOf(bytes);
    if (caller !== undefined) return { caller, bytes };
  }
  return undefined;
}

/** Holds one chunk at a time, so a cut link pushes back on its sender. */
async function carry(first: Uint8Array | undefined, rest: Chunks, link: Link, to: Socket): Promise<void> {
  let chunk = first;
  while ((await link.cross()) === 'deliver' && chunk !== undefined) {
    const bytes = chunk;
    await new Promise((resolve) => to.write(bytes, resolve));
    chunk = await next(rest);
  }
  if (chunk !== undefined) await rest.return?.();
  to.destroy();
}
