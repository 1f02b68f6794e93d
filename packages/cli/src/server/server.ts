import { formatEndpoint } from '@lograft/host';
import { createLogger, launchNode, parseNodeConfig, readSettingsFile } from '@lograft/node';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import type { ServerFlags } from './flags.ts';

export async function server(file: string, flags: ServerFlags, interrupts: Interrupts): Promise<void> {
  const overrides = (flags.override ?? []).map(([key, value]) => ({ key, value, origin: '--override' }));
  const config = parseNodeConfig([...(await readSettingsFile(file)), ...overrides]);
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
