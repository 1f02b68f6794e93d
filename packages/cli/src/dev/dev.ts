import { networkInterfaces } from 'node:os';
import { sep } from 'node:path';
import { type Clock, type Listener, type Network, OperatorError, sleep } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import {
  createLogger,
  launchNode,
  type Layout,
  LOOPBACK,
  type NodeConfig,
  type RunningNode,
} from '@lograft/node';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import { OutputClosed, print } from '../output.ts';
import { claimDataDirectory, nodeDirectory } from './data-directory.ts';
import { DEFAULT_BROKERS, type DevFlags, MAX_PORT } from './flags.ts';
import { greeting } from './greeting.ts';
import { advertisedHostOf, configure, MAX_VOTERS } from './layout.ts';

const POLL_INTERVAL_MS = 5;

/** Runs until a signal, which is its ordinary end at any stage. */
export async function dev(flags: DevFlags, interrupts: Interrupts): Promise<void> {
  const root = flags['data-dir'].replaceAll(sep, '/');
  // It would split `log.dirs` in two.
  if (root.includes(',')) throw new OperatorError('--data-dir cannot have a comma in it.');
  checkPortsFit(flags.port, flags.brokers ?? 1);
  const advertisedHost = advertisedHostOf(flags, networkInterfaces);

  const host = createNodeHost();
  try {
    const wish = {
      brokerCount: flags.brokers,
      defaultBrokerCount: DEFAULT_BROKERS,
      reset: flags.reset ?? false,
    };
    const brokerCount = await claimDataDirectory(host.disk, root, wish);
    checkPortsFit(flags.port, brokerCount);
    const ports = Array.from({ length: brokerCount }, (_, nodeId) => flags.port + nodeId);
    const free = await findFreePorts(host.network, brokerCount + Math.min(brokerCount, MAX_VOTERS), ports);
    const layout: Layout = {
      host: flags.host,
      advertisedHost,
      ports,
      internalPorts: free.slice(0, brokerCount),
      voterPorts: free.slice(brokerCount),
    };
    const topics = flags.topic ?? [];
    const announce = async (nodes: readonly RunningNode[]): Promise<void> => {
      await Promise.all(nodes.map(({ ready }) => ready));
      // A node is ready once it sees itself live, but a topic made then could miss the other brokers.
      await untilAll(host.clock, nodes, (image) => image.liveBrokers().length === nodes.length);
      if (topics.length > 0) {
        const addresses = layout.internalPorts.map((port) => `${LOOPBACK}:${port}`);
        await (await import('./topics.ts')).createTopics(topics, addresses);
        await untilAll(host.clock, nodes, (image) =>
          topics.every(({ name }) => image.topicNamed(name) !== undefined),
        );
      }
      if (interrupts.first.aborted) return;
      await print(greeting(layout, root)).catch((error: unknown) => {
        if (!(error instanceof OutputClosed)) throw error;
      });
    };
    const configs = ports.map((_, nodeId) =>
      configure(layout, nodeId, nodeDirectory(root, nodeId), flags.storage),
    );
    const running = runNodes(configs, async (nodes) => {
      await unless(interrupts.first, Promise.all([announce(nodes), ...nodes.map(({ stopped }) => stopped)]));
    });
    await unless(interrupts.second, running).catch(ignoreInterrupted);
  } finally {
    host.close();
  }
}

function checkPortsFit(firstPort: number, brokerCount: number): void {
  if (firstPort + brokerCount - 1 <= MAX_PORT) return;
  throw new OperatorError(
    `--port ${firstPort} leaves no room for ${brokerCount} brokers, as ports end at ${MAX_PORT}.`,
  );
}

async function findFreePorts(
  network: Network,
  count: number,
  reserved: readonly number[],
): Promise<number[]> {
  // Each is held until all are found, so that none is offered twice.
  const held: Listener[] = [];
  const found = (): number[] => held.map(({ port }) => port).filter((port) => !reserved.includes(port));
  while (found().length < count)
    held.push(await network.listen({ host: LOOPBACK, port: 0 }, (socket) => socket.close()));
  for (const listener of held) listener.close();
  return found();
}

/** However `use` ends, and if any node fails to launch, every node that did launch is stopped. */
async function runNodes(
  configs: readonly NodeConfig[],
  use: (nodes: RunningNode[]) => Promise<void>,
): Promise<void> {
  const logger = createLogger('warn');
  const launches = await Promise.allSettled(
    configs.map(async (config) => {
      const node = await launchNode(config, { logger: logger.child({ node: config.nodeId }) });
      // A failure that comes before `use` looks is not lost, and must not count as unhandled.
      for (const outcome of [node.ready, node.stopped]) outcome.catch(() => {});
      return node;
    }),
  );
  const nodes = launches.flatMap((launch) => (launch.status === 'fulfilled' ? [launch.value] : []));
  try {
    for (const launch of launches) if (launch.status === 'rejected') throw launch.reason;
    await use(nodes);
  } finally {
    // With all of them going, there is nobody to hand over to.
    await Promise.allSettled(nodes.map((node) => node.stop({ handOver: false })));
  }
}

async function untilAll(
  clock: Clock,
  nodes: readonly RunningNode[],
  shows: (image: RunningNode['image']) => boolean,
): Promise<void> {
  while (!nodes.every(({ image }) => shows(image))) await sleep(clock, POLL_INTERVAL_MS);
}
