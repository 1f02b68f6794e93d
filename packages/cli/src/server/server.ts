import { formatEndpoint } from '@lograft/host';
import { openFileLimit } from '@lograft/host/node';
import {
  createLogger,
  launchNode,
  parseNodeConfig,
  readSettingsFile,
  type SettingEntry,
} from '@lograft/node';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import type { ServerFlags } from './flags.ts';

export async function server(file: string, flags: ServerFlags, interrupts: Interrupts): Promise<void> {
  const overrides = (flags.override ?? []).map(([key, value]) => ({ key, value, origin: '--override' }));
  const config = parseNodeConfig([
    ...shareOfOpenFiles(),
    ...(await readSettingsFile(file)),
    ...bootstrapUser(),
    ...overrides,
  ]);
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

/** The environment keeps a password out of the file, and out of the list of processes. */
function bootstrapUser(): SettingEntry[] {
  const value = process.env.LOGRAFT_BOOTSTRAP_USER;
  return value ? [{ key: 'bootstrap.user', value, origin: 'LOGRAFT_BOOTSTRAP_USER' }] : [];
}

/** This node has the process to itself, so its segments may take two thirds of what the limit leaves over 1,024. */
function shareOfOpenFiles(): SettingEntry[] {
  const count = Math.floor((((openFileLimit() ?? 0) - 1024) * 2) / 3);
  if (count <= 256) return [];
  return [{ key: 'log.max.open.files', value: String(count), origin: 'the limit on open files' }];
}
