/** The only HTTP code that a node loads at start. The rest waits for the first connection. */
import {
  type Accept,
  formatEndpoint,
  type Handshake,
  NetworkError,
  OperatorError,
  type Socket,
} from '@lograft/host';
import { TlsFiles } from '../security/tls-files.ts';
import { HTTP_LISTENER } from '../settings/index.ts';
import type { Site } from './site.ts';

/** Resolves with the bound port. The listener and its connections last as long as the site's host. */
export async function listenForHttp(site: Site): Promise<number> {
  const { host, http } = site;
  const files = http.tls && (await TlsFiles.open(host, HTTP_LISTENER, http.tls));
  const tls = files && { clientAuth: files.config.clientAuth, current: () => files.options };
  let loading: Promise<Accept> | undefined;
  const accept = (socket: Socket, handshake?: Handshake): void => {
    loading ??= import('./server.ts').then(({ createServer }) => createServer(site, files));
    loading.then((serve) => serve(socket, handshake)).catch(host.fail);
  };
  try {
    return (await host.network.listen(http.bind, accept, tls)).port;
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    const cause =
      error.code === 'address-in-use' ? `port ${http.bind.port} is already in use` : error.message;
    throw new OperatorError(`The HTTP listener cannot use ${formatEndpoint(http.bind)}: ${cause}.`);
  }
}
