import { whyNotOwnHost } from './own-host.ts';
import { RelayPool } from './relay-pool.ts';
import type { Site } from './site.ts';
import type { Visitor } from './visitor.ts';

type Serve = (request: Request, visitor: Visitor) => Promise<Response>;

/** The console is a bundle of its own, which is not read until it is asked for. */
export function consoleRoute(site: Site): Serve {
  let loading: Promise<Serve> | undefined;
  return async (request, visitor) => (await (loading ??= load(site)))(request, visitor);
}

async function load(site: Site): Promise<Serve> {
  const { createConsole } = await import('@lograft/console');
  const { host, http, faults } = site;
  return createConsole({
    host,
    brokers: new RelayPool(site),
    needsSignIn: http.sasl !== undefined,
    isReadOnly: http.console.mode === 'read-only',
    whyNotOwnHost: (headers) => whyNotOwnHost(site, headers),
    faults,
  });
}
