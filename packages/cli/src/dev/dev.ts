import { networkInterfaces } from 'node:os';
import { sep } from 'node:path';
import { MemoryDrive } from '@lograft/faults/live';
import { type Clock, type Disk, type Host, OperatorError, sleep } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import {
  createLogger,
  launchNode,
  type Layout,
  LOOPBACK,
  type NodeConfig,
  type RunningNode,
} from '@lograft/node';
import { exclude } from '../flags.ts';
import { ignoreInterrupted, Interrupted, type Interrupts, unless } from '../interrupts.ts';
import { OutputClosed, print } from '../output.ts';
import { claimDataDirectory, nodeDirectory } from './data-directory.ts';
import { DEFAULT_BROKERS, DEFAULT_DATA_DIR, type DevFlags } from './flags.ts';
import { addressLine, greeting } from './greeting.ts';
import { serveHttp } from './http.ts';
import { advertisedHostOf, configure } from './layout.ts';
import { checkPortsFit, choosePorts } from './ports.ts';

const POLL_INTERVAL_MS = 5;

/** Runs until a signal, which is its ordinary end at any stage. */
export async function dev(flags: DevFlags, interrupts: Interrupts): Promise<void> {
  exclude(flags, 'ephemeral', ['data-dir', 'reset']);
  if (flags.ephemeral) interrupts.followParent();
  const root = (flags['data-dir'] ?? DEFAULT_DATA_DIR).replaceAll(sep, '/');
  // It would split `log.dirs` in two.
  if (root.includes(',')) throw new OperatorError('--data-dir cannot have a comma in it.');
  checkPortsFit(flags.port, flags.brokers ?? 1);
  const advertisedHost = advertisedHostOf(flags, networkInterfaces);

  const logger = createLogger('warn', flags.json ? process.stderr : process.stdout);
  const host = createNodeHost({ logger });
  try {
    const wish = {
      brokerCount: flags.brokers,
      defaultBrokerCount: DEFAULT_BROKERS,
      reset: flags.reset ?? false,
    };
    const brokerCount = flags.ephemeral
      ? (flags.brokers ?? DEFAULT_BROKERS)
      : await claimDataDirectory(host.disk, root, wish);
    checkPortsFit(flags.port, brokerCount);
    const layout: Layout = {
      host: flags.host,
      advertisedHost,
      ...(await choosePorts(host.network, flags.port, brokerCount)),
    };
    const configs = layout.ports.map((_, nodeId) =>
      configure(layout, nodeId, nodeDirectory(root, nodeId), flags.storage),
    );
    let launched: readonly RunningNode[] = [];
    const httpUrl = await serveHttp(host, flags, layout.ports, () =>
      configs.map((config) => ({ config, node: launched[config.nodeId]?.node })),
    );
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
      const text = flags.json
        ? addressLine(layout, httpUrl)
        : greeting(layout, httpUrl, flags.ephemeral ? 'In memory' : root);
      await print(text).catch((error: unknown) => {
        if (!(error instanceof OutputClosed)) throw error;
        // A parent that died before this process could learn its id leaves no other sign.
        if (flags.ephemeral) throw new Interrupted();
      });
    };
    const running = runNodes(configs, flags, logger, async (nodes) => {
      launched = nodes;
      await unless(interrupts.first, Promise.all([announce(nodes), ...nodes.map(({ stopped }) => stopped)]));
    });
    await unless(interrupts.second, running).catch(ignoreInterrupted);
  } finally {
    host.close();
  }
}

/** However `use` ends, and if any node fails to launch, every node that did launch is stopped. */
async function runNodes(
  configs: readonly NodeConfig[],
  flags: DevFlags,
  logger: ReturnType<typeof createLogger>,
  use: (nodes: RunningNode[]) => Promise<void>,
): Promise<void> {
  const launches = await Promise.allSettled(
    configs.map(async (config) => {
      const node = await launchNode(config, {
        logger: logger.child({ node: config.nodeId }),
        diskOf: flags.ephemeral ? newMemoryDisk : undefined,
      });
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

function newMemoryDisk({ clock, fail }: Host): Disk {
  return new MemoryDrive('dev').mount(clock, fail).disk;
}

async function untilAll(
  clock: Clock,
  nodes: readonly RunningNode[],
  shows: (image: RunningNode['image']) => boolean,
): Promise<void> {
  while (!nodes.every(({ image }) => shows(image))) await sleep(clock, POLL_INTERVAL_MS);
}
