import { type Logger, messageOf } from '@lograft/host';
import { CONTENT_TYPE } from '../metrics/exposition.ts';
import { Scraper } from '../metrics/scraper.ts';
import type { TlsFiles } from '../security/tls-files.ts';
import type { Site } from './site.ts';
import type { Visitor } from './visitor.ts';

const HEADERS = { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' };
const CHALLENGE = { 'WWW-Authenticate': 'Basic realm="Lograft", charset="UTF-8"' };

export function metricsRoute(site: Site, tls: TlsFiles | undefined): (visitor: Visitor) => Promise<Response> {
  // Made at the first scrape, since it keeps a quick timer running.
  let scraper: Scraper | undefined;
  return async (visitor) => {
    const signIn = await visitor.identify();
    // A scraper with a bad password must fail, or its alerts on lag would silently never fire.
    if (!signIn.ok && (signIn.reason === 'wrong' || signIn.reason === 'insecure')) {
      const headers = { ...HEADERS, ...(signIn.status === 401 && CHALLENGE) };
      return new Response(`${signIn.message}\n`, { status: signIn.status, headers });
    }
    scraper ??= new Scraper(site.host.clock, tls);
    const slices = await scraper.scrape(site.members(), signIn.ok ? signIn : undefined);
    return new Response(streamOf(slices, site.host.logger), {
      headers: { ...HEADERS, 'Content-Type': CONTENT_TYPE },
    });
  };
}

/** Takes a slice only when the last has been sent, so a slow reader holds one. */
function streamOf(slices: AsyncIterable<string[]>, logger: Logger): ReadableStream<Uint8Array> {
  const iterator = slices[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const next = await iterator.next().catch((error: unknown) => {
        // The status has gone out, so the router's own handler never sees this.
        logger.error({ error: (error as Error).stack }, `A scrape failed: ${messageOf(error)}`);
        throw error;
      });
      if (next.done) controller.close();
      else controller.enqueue(Buffer.from(next.value.join('')));
    },
  });
}
