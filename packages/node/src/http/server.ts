import { type IncomingMessage, Server, type ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { WaitingRoom } from '@lograft/broker';
import { type Accept, every, guardAgainstFlood, type NetworkError } from '@lograft/host';
import type { TlsFiles } from '../security/tls-files.ts';
import { HTTP_LISTENER } from '../settings/index.ts';
import { HttpConnection, PATIENCE_MS } from './connection.ts';
import { createRoutes } from './routes.ts';
import type { Site } from './site.ts';
import { Visitor } from './visitor.ts';

const MAX_CONNECTIONS = 256;
const MAX_HEADER_BYTES = 16 * 1024;
/** Room for a record of 1 MiB in hexadecimal. */
const MAX_BODY_BYTES = 4 * 1024 * 1024;
const TICK_MS = 1000;
const LOG_RATE = { burst: 20, windowMs: 10_000 };

const connectionOf = ({ socket }: { socket: unknown }): HttpConnection => socket as HttpConnection;

/** Speaks HTTP/1.1 on the sockets that it is given, within fixed bounds. */
export function createServer(site: Site, tls: TlsFiles | undefined): Accept {
  const log = guardAgainstFlood(site.host, LOG_RATE);
  const warn = ({ address }: HttpConnection, what: string): void =>
    log.warn({ listener: HTTP_LISTENER, peer: address }, `An HTTP connection from ${address} ${what}`);
  const routes = createRoutes(site, tls);
  const route = getRequestListener(
    (request, { incoming }) => {
      const connection = connectionOf(incoming);
      const visitor = new Visitor(site, connection, request, (what) => warn(connection, what));
      return routes.fetch(request, { visitor });
    },
    // The globals may be those of a program that embeds the node.
    { overrideGlobalObjects: false },
  );
  const server = new Server({ maxHeaderSize: MAX_HEADER_BYTES }, (request, response) => {
    if (!connectionOf(request).begin(request, response)) connectionOf(request).destroy();
    else if (admitsBody(request, response)) route(request, response).catch(() => response.destroy());
  });
  server.on('clientError', ({ code }: NodeJS.ErrnoException, socket) =>
    connectionOf({ socket }).refuse(code === 'HPE_HEADER_OVERFLOW' ? 431 : 400),
  );
  // Clients that heed this never meet a connection that is being closed.
  server.keepAliveTimeout = PATIENCE_MS - 5000;

  const connections = new Set<HttpConnection>();
  const room = new WaitingRoom(MAX_CONNECTIONS);
  every(site.host.clock, TICK_MS, () => connections.forEach((each) => each.onTick(TICK_MS)));

  return (socket, handshake) => {
    const connection = new HttpConnection(socket, handshake !== undefined);
    connections.add(connection);
    connection.on('close', () => {
      connections.delete(connection);
      room.leave(connection);
    });
    const evicted = room.enter(connection) as HttpConnection | undefined;
    if (evicted) warn(evicted, `made way for a newer one, as ${MAX_CONNECTIONS} were open`);
    evicted?.turnAway();

    const serve = (subject?: string): void => {
      if (connection.destroyed) return;
      connection.subject = subject;
      server.emit('connection', connection);
      connection.startReading();
    };
    const onFailed = ({ code, message }: NetworkError): void => {
      // One that merely hangs up is most often a health check.
      if (code === 'tls') warn(connection, `failed its TLS handshake: ${message}`);
      connection.destroy();
    };
    if (handshake === undefined) serve();
    else handshake.then(serve, onFailed).catch(site.host.fail);
  };
}

/** A body must declare its size, so that none is read before a route has decided to. */
function admitsBody({ headers }: IncomingMessage, response: ServerResponse): boolean {
  const isUnsized = headers['transfer-encoding'] !== undefined;
  if (!isUnsized && Number(headers['content-length'] ?? 0) <= MAX_BODY_BYTES) return true;
  response.writeHead(isUnsized ? 411 : 413, { 'Content-Type': 'text/plain', Connection: 'close' });
  response.end(`A request's body needs a Content-Length of at most ${MAX_BODY_BYTES}.\n`);
  return false;
}
