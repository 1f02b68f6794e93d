import { setFlagsFromString } from 'node:v8';
import { formatEndpoint, OperatorError } from '@lograft/host';
import { openFileLimit } from '@lograft/host/node';
import {
  createLogger,
  launchNode,
  parseNodeConfig,
  readEnvironment,
  readSettingsFile,
  type SettingEntry,
} from '@lograft/node';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import type { ServerFlags } from './flags.ts';

export async function server(file: string, flags: ServerFlags, interrupts: Interrupts): Promise<void> {
  // V8 would let garbage reach three times the live heap, which with many partitions is most of a node's memory.
  setFlagsFromString('--heap-growing-percent=50');
  const config = parseNodeConfig([...shareOfOpenFiles(), ...(await givenSettings(file, flags))]);
  const logger = createLogger('info');

  const run = async (): Promise<void> => {
    const node = await launchNode(config, { logger });
    const serve = async (): Promise<void> => {
      await Promise.race([node.ready, node.stopped]);
      if (interrupts.first.aborted) return;
      const listeners = config.listeners.map(
        ({ name, advertised }) => `${name}://${formatEndpoint(advertised)}`,
      );
      logger.info({ node: config.nodeId }, `Ready on ${listeners.join(', ')}`);
      await node.stopped;
    };
    await unless(interrupts.first, serve()).catch(ignoreInterrupted);
    await node.stop({ handOver: config.controlledShutdown });
  };
  await unless(interrupts.second, run());
}

/** A later one wins. */
async function givenSettings(file: string, flags: ServerFlags): Promise<SettingEntry[]> {
  const entries = [
    ...(file === '' ? [] : await readSettingsFile(file)),
    ...readEnvironment(process.env),
    ...(flags.override ?? []).map(([key, value]) => ({ key, value, origin: '--override' })),
  ];
  if (file !== '' || entries.length > 0) return entries;
  throw new OperatorError('lograft server needs a FILE, or settings in variables such as LOGRAFT_NODE_ID.');
}

/** This node has the process to itself, so its segments may take two thirds of what the limit leaves over 1,024. */
function shareOfOpenFiles(): SettingEntry[] {
  const count = Math.floor((((openFileLimit() ?? 0) - 1024) * 2) / 3);
  if (count <= 256) return [];
  return [{ key: 'log.max.open.files', value: String(count), origin: 'the limit on open files' }];
}
