import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from '../../support/index.ts';

/** Stands in front of a listener without TLS, and keeps how each frame that a client sends begins. */
export class Tap {
  /** For each connection, the API key and version of each request, or whatever a bare token has in their place. */
  readonly connections: { apiKey: number; version: number }[][] = [];
  readonly #server = createServer({ noDelay: true });

  private constructor(readonly address: string) {}

  static async listen(targetPort: number): Promise<Tap> {
    const port = await freePort();
    const tap = new Tap(`127.0.0.1:${port}`);
    tap.#server.on('connection', (client) => tap.#carry(client, targetPort));
    await once(tap.#server.listen(port, '127.0.0.1'), 'listening');
    return tap;
  }

  close(): void {
    this.#server.close();
  }

  #carry(client: Socket, port: number): void {
    const broker = connect({ host: '127.0.0.1', port, noDelay: true });
    client.on('error', () => broker.destroy()).pipe(broker);
    broker.on('error', () => client.destroy()).pipe(client);

    const frames: Tap['connections'][number] = [];
    this.connections.push(frames);
    let unread = Buffer.alloc(0);
    client.on('data', (chunk: Buffer) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 8 && unread.length >= 4 + unread.readInt32BE(0)) {
        frames.push({ apiKey: unread.readInt16BE(4), version: unread.readInt16BE(6) });
        unread = unread.subarray(4 + unread.readInt32BE(0));
      }
    });
  }
}
