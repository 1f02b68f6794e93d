import { networkInterfaces } from 'node:os';
import { sep } from 'node:path';
import { Site } from '@lograft/faults/live';
import { type Clock, OperatorError, sleep } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import { createLogger, findWorkerScript, type Layout, LOOPBACK, type RunningNode } from '@lograft/node';
import { exclude } from '../flags.ts';
import { ignoreInterrupted, Interrupted, type Interrupts, unless } from '../interrupts.ts';
import { OutputClosed, print } from '../output.ts';
import { claimDataDirectory, nodeDirectory } from './data-directory.ts';
import { DevNode } from './dev-node.ts';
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
  const host = createNodeHost({ logger, workerScript: findWorkerScript() });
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
    let onFailure: (error: unknown) => void = () => {};
    const failed = new Promise<never>((_resolve, reject) => (onFailure = reject));
    // A failure that comes before anything looks is not lost, and must not count as unhandled.
    failed.catch(() => {});
    const shared = { site: new Site(), isEphemeral: flags.ephemeral ?? false, onFailure };
    const members = layout.ports.map((_, nodeId) => {
      const config = configure(layout, nodeId, nodeDirectory(root, nodeId), flags.storage);
      return new DevNode(config, { ...shared, logger: logger.child({ node: nodeId }) });
    });
    const httpUrl = await serveHttp(host, flags, layout.ports, members);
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
    const running = runNodes(members, async (nodes) => {
      await unless(interrupts.first, Promise.all([announce(nodes), failed]));
    });
    await unless(interrupts.second, running).catch(ignoreInterrupted);
  } finally {
    host.close();
  }
}

/** However `use` ends, and if any node fails to launch, every node that did launch is stopped. */
async function runNodes(
  nodes: readonly DevNode[],
  use: (nodes: RunningNode[]) => Promise<void>,
): Promise<void> {
  try {
    const launches = await Promise.allSettled(nodes.map((node) => node.apply('restart')));
    for (const launch of launches) if (launch.status === 'rejected') throw launch.reason;
    await use(nodes.flatMap(({ running }) => running ?? []));
  } finally {
    await Promise.allSettled(nodes.map((node) => node.stop()));
  }
}

async function untilAll(
  clock: Clock,
  nodes: readonly RunningNode[],
  shows: (image: RunningNode['image']) => boolean,
): Promise<void> {
  while (!nodes.every(({ image }) => shows(image))) await sleep(clock, POLL_INTERVAL_MS);
}
