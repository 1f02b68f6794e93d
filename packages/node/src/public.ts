// `lograft`. Whatever is exported here is promised for good.
import { formatEndpoint, type Logger, messageOf, OperatorError } from '@lograft/host';
import { quote, suggest } from '@lograft/metadata/settings';
import { launchNode } from './launch.ts';
import { type NodeConfig, parseNodeConfig, readSettingsFile } from './settings/index.ts';

export type { Logger };

const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {} };

export interface NodeOptions {
  /** The path of a file such as `lograft server` reads. */
  readonly settingsFile?: string | undefined;
  /** By Kafka's names. They count over the file's. */
  readonly settings?: Readonly<Record<string, string | number | boolean>> | undefined;
  /** A pino logger fits, and so does `console`. Without one, nothing is printed. */
  readonly logger?: Logger | undefined;
  /** Stops the node, even while it is starting and waiting for other nodes. */
  readonly signal?: AbortSignal | undefined;
}

export interface LograftNode {
  /** What to give a client, as `host:port`. It is empty for a node that is no broker. */
  readonly bootstrapServers: string[];
  /** Resolves once the node has been stopped, and rejects if it fails. A failure that nobody awaits is only logged. */
  readonly stopped: Promise<void>;
  /** Hands its partitions to other nodes, syncs its logs, and lets go of its ports and its directory. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** Runs a node in this process, and resolves when a client's first request will succeed. */
export async function startNode(options: NodeOptions): Promise<LograftNode> {
  checkOptions(options);
  const { logger = SILENT, signal } = options;
  const config = await configOf(options);
  signal?.throwIfAborted();

  const node = await launchNode(config, { logger });
  const stop = (): Promise<void> => node.stop({ handOver: true });
  // What goes wrong in stopping is reported through `stopped`.
  const onAbort = (): void => void stop();
  signal?.addEventListener('abort', onAbort);
  if (signal?.aborted) onAbort();
  const ended = node.stopped.finally(() => signal?.removeEventListener('abort', onAbort));

  await Promise.race([node.ready, ended]);
  if (signal?.aborted) await ended.then(() => signal.throwIfAborted());
  ended
    .catch((error: unknown) =>
      logger.error({ node: config.nodeId }, `The node has failed: ${messageOf(error)}`),
    )
    // The logger is the caller's, and may itself be what failed.
    .catch(() => {});

  const listener = config.listeners.find(({ isController }) => config.isBroker && !isController);
  return {
    bootstrapServers: listener === undefined ? [] : [formatEndpoint(listener.advertised)],
    stopped: node.stopped,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

async function configOf({ settingsFile, settings = {} }: NodeOptions): Promise<NodeConfig> {
  const entries = Object.entries(settings).map(([key, value]) => {
    if (['string', 'number', 'boolean'].includes(typeof value))
      return { key, value: String(value), origin: 'settings' };
    throw new OperatorError(`settings: ${quote(key)} must be a string, a number or a boolean.`);
  });
  return parseNodeConfig([
    ...(settingsFile === undefined ? [] : await readSettingsFile(settingsFile)),
    ...entries,
  ]);
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const RULES: Readonly<Record<keyof NodeOptions, [expected: string, accepts: (value: unknown) => boolean]>> = {
  settingsFile: ['a path', (value) => typeof value === 'string'],
  settings: ['a plain object', (value) => isObject(value) && !(Symbol.iterator in value)],
  logger: [
    'an object with debug, info, warn and error methods',
    (value) => isObject(value) && Object.keys(SILENT).every((name) => typeof value[name] === 'function'),
  ],
  signal: ['an AbortSignal', (value) => isObject(value) && typeof value.throwIfAborted === 'function'],
};

function checkOptions(options: unknown): void {
  if (!isObject(options))
    throw new OperatorError('startNode takes an object with settings or a settingsFile.');
  for (const [name, value] of Object.entries(options)) {
    const [, rule] = Object.entries(RULES).find(([known]) => known === name) ?? [];
    if (rule === undefined) {
      const hint = name.includes('.') ? '; it belongs in settings.' : suggest(name, Object.keys(RULES));
      throw new OperatorError(`startNode has no option ${quote(name)}${hint}`);
    }
    const [expected, accepts] = rule;
    if (value !== undefined && !accepts(value)) throw new OperatorError(`${name} must be ${expected}.`);
  }
}
