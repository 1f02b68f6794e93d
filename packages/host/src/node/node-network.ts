import { once } from 'node:events';
import net from 'node:net';
import {
  type Accept,
  type Endpoint,
  type Listener,
  type Network,
  NetworkError,
  type Socket,
} from '../network.ts';
import type { DialTls, ListenTls } from '../tls/options.ts';
import type { Lifetime } from './lifetime.ts';
import { NodeSocket, rewrap, toNetworkError } from './node-socket.ts';

const SCRATCH_BYTES = 64 * 1024;
const BACKLOG = 4096;

const loadTls = () => import('./tls/tls-streams.ts');

type OnStream = (stream: net.Socket, peer: Endpoint) => void;

export class NodeNetwork implements Network {
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);

  constructor(private readonly lifetime: Lifetime) {}

  listen({ host, port }: Endpoint, accept: Accept, tls?: ListenTls): Promise<Listener> {
    return this.lifetime.perform(async () => {
      const onStream = tls === undefined ? this.acceptPlain(accept) : await this.acceptSecure(accept, tls);
      const servers: net.Server[] = [];
      const close = (): void => {
        this.lifetime.disown(close);
        for (const server of servers) server.close();
      };
      try {
        const first = await this.bind(host === 'localhost' ? '127.0.0.1' : host, port, onStream);
        servers.push(first);
        const boundPort = (first.address() as net.AddressInfo).port;
        if (host === 'localhost') servers.push(...(await this.bindIpv6Loopback(boundPort, onStream)));
        this.lifetime.own(close);
        return { port: boundPort, close };
      } catch (error) {
        close();
        throw toNetworkError(error as Error, 'cannot-bind');
      }
    });
  }

  connect(endpoint: Endpoint, timeoutMs: number, tls?: DialTls): Promise<Socket> {
    return this.lifetime.perform(() =>
      tls === undefined ? this.dialPlain(endpoint, timeoutMs) : this.dialSecure(endpoint, timeoutMs, tls),
    );
  }

  private dialPlain(endpoint: Endpoint, timeoutMs: number): Promise<Socket> {
    const open = (onread: net.OnReadOpts): net.Socket =>
      new net.Socket({ onread } as net.SocketConstructorOpts);
    const socket = new NodeSocket(this.lifetime, endpoint, this.scratch, open);
    const connected = new Promise<void>((resolve, reject) => {
      socket.stream.once('error', (error) => reject(toNetworkError(error, 'unreachable')));
      socket.stream.once('close', () =>
        reject(new NetworkError('reset', 'the socket closed before it connected')),
      );
      socket.stream.connect({ ...endpoint, autoSelectFamily: true }, resolve);
    });
    return within(timeoutMs, socket, connected);
  }

  private async dialSecure(endpoint: Endpoint, timeoutMs: number, tls: DialTls): Promise<Socket> {
    // A `disposeAll` during the load must reach this attempt too.
    let isDropped = false;
    const drop = (): void => void (isDropped = true);
    this.lifetime.own(drop);
    const { dialTls, serverHandshake } = await loadTls();
    this.lifetime.disown(drop);
    if (isDropped) throw new NetworkError('reset', 'the socket closed before it connected');
    const socket = new NodeSocket(this.lifetime, endpoint, this.scratch, dialTls(endpoint, tls));
    return within(timeoutMs, socket, serverHandshake(socket.stream, endpoint, tls));
  }

  private acceptPlain(accept: Accept): OnStream {
    return (stream, peer) => accept(new NodeSocket(this.lifetime, peer, this.scratch, rewrap(stream)));
  }

  private async acceptSecure(accept: Accept, tls: ListenTls): Promise<OnStream> {
    const { acceptTls, clientHandshake, contextOf } = await loadTls();
    const { lifetime, scratch } = this;
    contextOf(tls.current());
    return (stream, peer) => {
      const socket = new NodeSocket(lifetime, peer, scratch, acceptTls(stream, tls));
      const handshake = lifetime.perform(() => clientHandshake(socket.stream, tls.clientAuth));
      // Whoever turns the socket away at once has no use for the outcome.
      handshake.catch(() => {});
      accept(socket, handshake);
    };
  }

  /** Clients try every address of `localhost`, and report the ones that refuse. Not every machine has IPv6. */
  private async bindIpv6Loopback(port: number, onStream: OnStream): Promise<net.Server[]> {
    try {
      return [await this.bind('::1', port, onStream)];
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') throw error;
      return [];
    }
  }

  private async bind(host: string, port: number, onStream: OnStream): Promise<net.Server> {
    const server = net.createServer({ pauseOnConnect: true }, (stream) => {
      // A listener on every interface sees IPv4 peers in IPv6's form, which limits and ACLs do not use.
      const peer = {
        host: (stream.remoteAddress ?? '').replace(/^::ffff:(?=\d+\.)/, ''),
        port: stream.remotePort ?? 0,
      };
      if (this.lifetime.hasEnded) stream.destroy();
      this.lifetime.enter(() => onStream(stream, peer));
    });
    await once(server.listen({ host: host || undefined, port, backlog: BACKLOG }), 'listening');
    // A failed accept, as when file descriptors run out, costs that one connection only.
    return server.on('error', () => {});
  }
}

function within(timeoutMs: number, socket: NodeSocket, ready: Promise<unknown>): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const timeout = setTimeout(() => {
      const awaited = socket.stream.connecting ? 'connection' : 'TLS handshake';
      reject(new NetworkError('timed-out', `no ${awaited} within ${timeoutMs} ms`));
      socket.close();
    }, timeoutMs);
    ready.finally(() => clearTimeout(timeout)).then(() => resolve(socket), reject);
  });
}
