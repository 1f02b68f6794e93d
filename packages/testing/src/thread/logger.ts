import { type Logger, silentLogger } from '@lograft/host';
import type { ClusterOptions } from '../types.ts';

const LEVELS = ['debug', 'info', 'warn', 'error'] as const;

/** Not the node's own logger, whose library would be loaded by every test that wants silence. */
export function loggerOf(nodeName: string, least: ClusterOptions['logLevel']): Logger {
  if (least === undefined) return silentLogger;
  const writers = LEVELS.slice(LEVELS.indexOf(least)).map((level) => [
    level,
    (_fields: unknown, message: string): void => {
      const line = message.replaceAll(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1));
      process.stderr.write(`${new Date().toISOString()} ${level.toUpperCase()} [${nodeName}] ${line}\n`);
    },
  ]);
  return { ...silentLogger, ...Object.fromEntries(writers) } as Logger;
}
