import { hostname } from 'node:os';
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
  const advertised = site
    .members()
    .flatMap(({ config }) => config.listeners.map((each) => each.advertised.host));
  return createConsole({
    host,
    brokers: new RelayPool(site),
    needsSignIn: http.sasl !== undefined,
    isReadOnly: http.console.mode === 'read-only',
    hostNames: [hostname(), http.bind.host, ...advertised, ...http.console.allowedHosts].filter(Boolean),
    faults,
  });
}
