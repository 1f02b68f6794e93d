import { messageOf } from '@lograft/host';
import { Hono } from 'hono';
import type { TlsFiles } from '../security/tls-files.ts';
import type { Site } from './site.ts';
import type { Visitor } from './visitor.ts';

export type Routes = Hono<{ Bindings: { visitor: Visitor } }>;

const UNCACHED = { 'Cache-Control': 'no-store' };

export function createRoutes(site: Site, _tls: TlsFiles | undefined): Routes {
  const routes: Routes = new Hono();

  // Says nothing of the cluster, since a supervisor restarts whatever fails this.
  routes.get('/health', (c) => c.text('ok\n', 200, UNCACHED));

  routes.get('/ready', (c) => {
    const reasons = site.members().flatMap(({ config, node }) => {
      const reason = node === undefined ? 'is opening its directory' : node.whyNotReady;
      return reason === undefined ? [] : `Node ${config.nodeId} ${reason}.\n`;
    });
    return reasons.length === 0 ? c.text('ok\n', 200, UNCACHED) : c.text(reasons.join(''), 503, UNCACHED);
  });

  routes.onError((error, c) => {
    site.host.logger.error({ error: error.stack }, `An HTTP request failed: ${messageOf(error)}`);
    return c.text("The request failed. The node's log says why.\n", 500);
  });
  return routes;
}
