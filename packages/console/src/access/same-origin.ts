// Keeps other sites from using a visitor's browser, and so the visitor's place on the network and session.
import { CallError } from '../failure.ts';

/** Each check alone stops a browser: it names the origin of every POST, and asks before it sends JSON to another. */
export function checkOrigin(headers: Headers, isEncrypted: boolean): void {
  const origin = headers.get('origin')?.toLowerCase();
  // A proxy in front may have ended the TLS.
  const own = (isEncrypted ? ['https'] : ['http', 'https']).map((scheme) => `${scheme}://${hostOf(headers)}`);
  const site = headers.get('sec-fetch-site') ?? 'same-origin';
  if ((origin !== undefined && !own.includes(origin)) || site !== 'same-origin')
    throw new CallError(403, 'OTHER_ORIGIN', 'The console takes calls only from its own page.');
  if (!/^application\/json\s*(?:;|$)/i.test(headers.get('content-type') ?? ''))
    throw new CallError(415, 'INVALID_ARGUMENT', 'A call must be sent as application/json.');
}

function hostOf(headers: Headers): string {
  return headers.get('host')?.toLowerCase() ?? '';
}
