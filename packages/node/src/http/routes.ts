import { messageOf } from '@lograft/host';
import { Hono } from 'hono';
import type { TlsFiles } from '../security/tls-files.ts';
import { consoleRoute } from './console-route.ts';
import { metricsRoute } from './metrics-route.ts';
import { isFromBrowser, whyNotOwnHost } from './own-host.ts';
import type { Site } from './site.ts';
import type { Visitor } from './visitor.ts';

export type Routes = Hono<{ Bindings: { visitor: Visitor } }>;

const UNCACHED = { 'Cache-Control': 'no-store' };

export function createRoutes(site: Site, tls: TlsFiles | undefined): Routes {
  const routes: Routes = new Hono();
  const serveMetrics = metricsRoute(site, tls);

  // Says nothing of the cluster, since a supervisor restarts whatever fails this.
  routes.get('/health', (c) => c.text('ok\n', 200, UNCACHED));

  routes.get('/ready', (c) => {
    const reasons = site.members().flatMap(({ config, node }) => {
      const reason = node === undefined ? 'is opening its directory' : node.whyNotReady;
      return reason === undefined ? [] : `Node ${config.nodeId} ${reason}.\n`;
    });
    return reasons.length === 0 ? c.text('ok\n', 200, UNCACHED) : c.text(reasons.join(''), 503, UNCACHED);
  });

  // They name topics and groups, which no other site may read through a browser. A scraper may come by any name.
  routes.get('/metrics', (c) => {
    const { headers } = c.req.raw;
    const objection = isFromBrowser(headers) ? whyNotOwnHost(site, headers) : undefined;
    return objection === undefined ? serveMetrics(c.env.visitor) : c.text(`${objection}\n`, 403, UNCACHED);
  });

  if (site.http.console.mode !== 'off') {
    const serveConsole = consoleRoute(site);
    // Not every path, or a probe of a wrong one would load it.
    const paths = ['/', '/page.js', '/page.css', '/icon.svg', '/api/*'];
    for (const path of paths) routes.all(path, (c) => serveConsole(c.req.raw, c.env.visitor));
  }

  routes.onError((error, c) => {
    site.host.logger.error({ error: error.stack }, `An HTTP request failed: ${messageOf(error)}`);
    return c.text("The request failed. The node's log says why.\n", 500);
  });
  return routes;
}
