import { relative, sep } from 'node:path';
import { type Clock, type Listener, type Network, OperatorError, sleep } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import { createLogger, launchNode, type NodeConfig, parseNodeConfig, type RunningNode } from '@lograft/node';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import { OutputClosed, print } from '../output.ts';
import { claimDataDirectory, nodeDirectory } from './data-directory.ts';
import { DEFAULT_BROKERS, type DevFlags, MAX_PORT } from './flags.ts';

const LOOPBACK = '127.0.0.1';
const MAX_VOTERS = 3;
const POLL_INTERVAL_MS = 5;

/** Runs until a signal, which is its ordinary end at any stage. */
export async function dev(flags: DevFlags, interrupts: Interrupts): Promise<void> {
  const root = flags['data-dir'].replaceAll(sep, '/');
  // It would split `log.dirs` in two.
  if (root.includes(',')) throw new OperatorError('--data-dir cannot have a comma in it.');
  checkPortsFit(flags.port, flags.brokers ?? 1);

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
    const voterPorts = await findFreePorts(host.network, Math.min(brokerCount, MAX_VOTERS), ports);
    const configs = ports.map((port, nodeId) =>
      configure(nodeId, port, voterPorts, nodeDirectory(root, nodeId)),
    );
    const running = runNodes(configs, async (nodes) => {
      await unless(interrupts.first, serve(host.clock, nodes, greeting(ports, root), interrupts.first));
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

function configure(
  nodeId: number,
  port: number,
  voterPorts: readonly number[],
  directory: string,
): NodeConfig {
  const voterPort = voterPorts[nodeId];
  const controllerListener = voterPort === undefined ? '' : `,CONTROLLER://${LOOPBACK}:${voterPort}`;
  const settings = {
    'node.id': String(nodeId),
    'process.roles': voterPort === undefined ? 'broker' : 'broker,controller',
    // A client may resolve localhost to either family, and some cannot take an IPv6 address from Metadata.
    listeners: `PLAINTEXT://localhost:${port}${controllerListener}`,
    'advertised.listeners': `PLAINTEXT://${LOOPBACK}:${port}`,
    'controller.quorum.voters': voterPorts.map((each, id) => `${id}@${LOOPBACK}:${each}`).join(','),
    'log.dirs': directory,
    // After a restart one broker leads everything, until the others get their partitions back.
    'leader.imbalance.check.interval.seconds': '2',
  };
  return parseNodeConfig(
    Object.entries(settings).map(([key, value]) => ({ key, value, origin: 'lograft dev' })),
  );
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

async function serve(
  clock: Clock,
  nodes: readonly RunningNode[],
  text: string,
  stop: AbortSignal,
): Promise<void> {
  const greet = async (): Promise<void> => {
    await Promise.all(nodes.map(({ ready }) => ready));
    // A node is ready once it sees itself live, but a topic made then could miss the other brokers.
    while (nodes.some((node) => node.liveBrokerIds().length < nodes.length))
      await sleep(clock, POLL_INTERVAL_MS);
    if (stop.aborted) return;
    await print(text).catch((error: unknown) => {
      if (!(error instanceof OutputClosed)) throw error;
    });
  };
  await Promise.all([greet(), ...nodes.map(({ stopped }) => stopped)]);
}

function greeting(ports: readonly number[], root: string): string {
  const [first] = ports;
  const lograft = ownCommand();
  const flags = `${first === 9092 ? '' : `--bootstrap-server localhost:${first} `}--topic hello`;
  return `Lograft is ready, with ${ports.length === 1 ? 'one broker' : `${ports.length} brokers`}.

  Bootstrap servers  ${ports.map((port) => `localhost:${port}`).join(',')}
  Data               ${root}

Point any Kafka client at it, or try this in another terminal:

  echo world | ${lograft} produce ${flags}
  ${lograft} consume ${flags} --from-beginning

Ctrl-C stops it.
`;
}

/** What to type to run this program again from the same directory. */
function ownCommand(): string {
  const [, script = ''] = process.argv;
  if (process.env.npm_command === 'exec') return 'npx lograft';
  const path = relative('.', script).replaceAll(sep, '/');
  if (path.startsWith('node_modules/')) return 'npx lograft';
  return path === 'bin/lograft.js' ? `node ${path}` : 'lograft';
}
