/** Where the nodes of a `dev` cluster listen, and their settings. */
import type { networkInterfaces } from 'node:os';
import { OperatorError } from '@lograft/host';
import { configureLocalNode, type Layout, LOOPBACK, type NodeConfig } from '@lograft/node';
import type { DevFlags } from './flags.ts';

function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || /^[0:]*:[0:]*$/.test(host);
}

export function advertisedHostOf(
  { host, 'advertised-host': given }: Pick<DevFlags, 'host' | 'advertised-host'>,
  interfaces: typeof networkInterfaces,
): string {
  if (given !== undefined && isWildcard(given))
    throw new OperatorError(`Nobody can dial ${given}, so give it to --host and not to --advertised-host.`);
  if (given !== undefined) return given;
  // A client may resolve localhost to either family, and some cannot take an IPv6 address from Metadata.
  if (host === 'localhost') return LOOPBACK;
  if (!isWildcard(host)) return host;
  // Both this machine's programs and its containers can reach that one.
  const addresses = Object.values(interfaces()).flat();
  return addresses.find((each) => each?.family === 'IPv4' && !each.internal)?.address ?? LOOPBACK;
}

export function configure(
  layout: Layout,
  nodeId: number,
  directory: string,
  storageMode?: DevFlags['storage'],
): NodeConfig {
  const overrides = storageMode ? [{ key: 'log.storage.mode', value: storageMode, origin: '--storage' }] : [];
  return configureLocalNode(layout, nodeId, directory, overrides);
}
