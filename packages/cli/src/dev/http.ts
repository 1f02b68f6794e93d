import { type Host, OperatorError } from '@lograft/host';
import { type Faults, listenForHttp } from '@lograft/node';
import type { DevNode } from './dev-node.ts';
import { DEFAULT_HTTP_PORT, type DevFlags } from './flags.ts';

/** One listener for all the nodes, on loopback whatever `--host` says. Resolves with its URL. */
export async function serveHttp(
  host: Host,
  { port: firstPort, 'http-port': wanted }: Pick<DevFlags, 'port' | 'http-port'>,
  brokerPorts: readonly number[],
  nodes: readonly DevNode[],
): Promise<string> {
  const faults: Faults = {
    nodes: () => nodes.map(({ description }) => description),
    inject: async (nodeId, action) => nodes[nodeId]?.apply(action),
  };
  const settings = {
    tls: undefined,
    sasl: undefined,
    console: { mode: 'read-write', allowedHosts: [] },
  } as const;
  const listen = async (port: number): Promise<string> => {
    const http = { bind: { host: 'localhost', port }, ...settings };
    return `http://localhost:${await listenForHttp({ host, http, members: () => nodes, faults })}`;
  };
  if (wanted !== undefined && brokerPorts.includes(wanted))
    throw new OperatorError(`--http-port ${wanted} is the port of a broker.`);
  if (wanted !== undefined) return listen(wanted);
  if (firstPort === 0 || brokerPorts.includes(DEFAULT_HTTP_PORT)) return listen(0);
  // A port that nobody asked for must not keep a second cluster from starting.
  return listen(DEFAULT_HTTP_PORT).catch(() => listen(0));
}
