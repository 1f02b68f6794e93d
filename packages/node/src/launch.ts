import { existsSync } from 'node:fs';
import type { Host, Logger } from '@lograft/host';
import { createNodeHost, type NodeHost } from '@lograft/host/node';
import type { Image } from '@lograft/metadata';
import { listenForHttp } from './http/listener.ts';
import { Node } from './node.ts';
import type { NodeConfig } from './settings/index.ts';

export interface RunningNode {
  /** Resolves when a client's first request will succeed, and rejects if the node fails first. */
  readonly ready: Promise<void>;
  /** Resolves after `stop`, and rejects if the node fails. */
  readonly stopped: Promise<void>;
  stop(options?: { handOver?: boolean }): Promise<void>;
  /** The cluster, as far as this node knows it. */
  readonly image: Image;
  readonly node: Node;
}

interface LaunchOptions {
  readonly logger: Logger;
  /** Gives the ports to use in place of the machine's. Closing those that it is given kills the node. */
  readonly wrapPorts?: (real: NodeHost) => Host;
}

/** Runs a node on this machine's clock, disk and network. Resolves once it is listening. */
export async function launchNode(
  config: NodeConfig,
  { logger, wrapPorts }: LaunchOptions,
): Promise<RunningNode> {
  let onStopped: () => void = () => {};
  let onFailure: (error: unknown) => void = () => {};
  const stopped = new Promise<void>((resolve, reject) => ([onStopped, onFailure] = [resolve, reject]));
  // A failed node's own promises never settle, so each wait also watches this one.
  const failed = stopped.then(() => new Promise<never>(() => {}));
  failed.catch(() => {});

  const host = createNodeHost({ logger, onFailure, workerScript: findWorkerScript() });
  const starting = start(wrapPorts?.(host) ?? host, config);
  starting.catch(host.fail);
  const node = await Promise.race([starting, failed]);
  const ready = Promise.race([node.ready, failed]);
  ready.catch(() => {});

  return {
    ready,
    stopped,
    stop(options) {
      node.stop(options).then(() => {
        host.close();
        onStopped();
      }, host.fail);
      return stopped;
    },
    image: node.cluster.image,
    node,
  };
}

/** The HTTP listener comes first, so that it answers however long the node takes to open its directory. */
async function start(host: Host, config: NodeConfig): Promise<Node> {
  let node: Node | undefined;
  if (config.http) await listenForHttp({ host, http: config.http, members: () => [{ config, node }] });
  return (node = await Node.start(host, config));
}

/** The build puts the worker beside the bundle. Run from source, or bundled again by a user, there is none. */
export function findWorkerScript(): URL | undefined {
  const script = new URL('lograft-worker.js', import.meta.url);
  return existsSync(script) ? script : undefined;
}
