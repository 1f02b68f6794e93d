// Another site can point a name of its own at this node, and is then of the same origin. It cannot own an address.
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { Site } from './site.ts';

/** Why the request's `Host` is not this node's, if it is not. */
export function whyNotOwnHost(site: Site, headers: Headers): string | undefined {
  const host = headers.get('host')?.toLowerCase() ?? '';
  const [, address, name = ''] = /^(?:\[([\da-f:.]+)\]|([\w.-]{1,255}))(?::\d+)?$/.exec(host) ?? [];
  if (isIP(address ?? name) !== 0) return undefined;
  if (name === '') return 'The request names no valid host.';
  return namesOf(site).some((each) => each.toLowerCase() === name)
    ? undefined
    : `This node does not know itself as ${name}. Use its address, or add that name to console.allowed.hosts.`;
}

/** A page can replace its `User-Agent` in some browsers, but can take `Accept-Language` away in none. */
export function isFromBrowser(headers: Headers): boolean {
  return headers.has('accept-language') || (headers.get('user-agent') ?? '').startsWith('Mozilla/');
}

function namesOf(site: Site): string[] {
  const { bind, console } = site.http;
  const listeners = site.members().flatMap(({ config }) => config.listeners);
  const advertised = listeners.map((each) => each.advertised.host);
  return ['localhost', hostname(), bind.host, ...advertised, ...console.allowedHosts];
}
