import { once } from 'node:events';
import net from 'node:net';
import { type Endpoint, type Listener, type Network, NetworkError, type Socket } from '../network.ts';
import type { Lifetime } from './lifetime.ts';
import { NodeSocket, toNetworkError } from './node-socket.ts';

const SCRATCH_BYTES = 64 * 1024;
const BACKLOG = 4096;

export class NodeNetwork implements Network {
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

  constructor(private readonly lifetime: Lifetime) {}

  listen({ host, port }: Endpoint, accept: (socket: Socket) => void): Promise<Listener> {
    return this.lifetime.perform(async () => {
      const servers: net.Server[] = [];
      const close = (): void => {
        this.lifetime.disown(close);
        for (const server of servers) server.close();
      };
      try {
        const first = await this.bind(host === 'localhost' ? '127.0.0.1' : host, port, accept);
        servers.push(first);
        const boundPort = (first.address() as net.AddressInfo).port;
        if (host === 'localhost') servers.push(...(await this.bindIpv6Loopback(boundPort, accept)));
        this.lifetime.own(close);
        return { port: boundPort, close };
      } catch (error) {
        close();
        throw toNetworkError(error as Error, 'cannot-bind');
      }
    });
  }

  connect(endpoint: Endpoint, timeoutMs: number): Promise<Socket> {
    return this.lifetime.perform(
      () =>
        new Promise((resolve, reject) => {
          const socket = new NodeSocket(this.lifetime, endpoint, this.scratch);
          const timeout = setTimeout(() => {
            reject(new NetworkError('timed-out', `no connection within ${timeoutMs} ms`));
            socket.close();
          }, timeoutMs);
          socket.stream.once('error', (error) => reject(toNetworkError(error, 'unreachable')));
          socket.stream.once('close', () => {
            clearTimeout(timeout);
            reject(new NetworkError('reset', 'the socket closed before it connected'));
          });
          socket.stream.connect({ ...endpoint, autoSelectFamily: true }, () => {
            clearTimeout(timeout);
            resolve(socket);
          });
        }),
    );
  }

  /** Clients try every address of `localhost`, and report the ones that refuse. Not every machine has IPv6. */
  private async bindIpv6Loopback(port: number, accept: (socket: Socket) => void): Promise<net.Server[]> {
    try {
      return [await this.bind('::1', port, accept)];
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') throw error;
      return [];
    }
  }

  private async bind(host: string, port: number, accept: (socket: Socket) => void): Promise<net.Server> {
    const server = net.createServer({ pauseOnConnect: true }, (stream) => {
      const peer = { host: stream.remoteAddress ?? '', port: stream.remotePort ?? 0 };
      const socket = new NodeSocket(this.lifetime, peer, this.scratch, stream);
      this.lifetime.enter(() => accept(socket));
    });
    await once(server.listen({ host: host || undefined, port, backlog: BACKLOG }), 'listening');
    // A failed accept, as when file descriptors run out, costs that one connection only.
    return server.on('error', () => {});
  }
}
