import type { Logger } from '@lograft/host';
import pino from 'pino';

export interface NodeLogger extends Logger {
  child(fields: Record<string, unknown>): NodeLogger;
}

/** Writes readable lines on a terminal, and JSON anywhere else. */
export function createLogger(
  level: 'debug' | 'info' | 'warn',
  stream: NodeJS.WriteStream = process.stdout,
): NodeLogger {
  const options = {
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  // A reader that has gone away is no reason to stop serving.
  stream.on('error', () => {});
  return pino(options, { write: (line) => stream.write(stream.isTTY ? readable(line) : line) });
}

function readable(line: string): string {
  const { time, level, msg, node } = JSON.parse(line) as {
    time: string;
    level: string;
    msg: string;
    node?: number;
  };
  const text = msg.replaceAll(
    /\p{Cc}/gu,
    (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
  const clockTime = new Date(time).toTimeString().slice(0, 8);
  return `${clockTime} ${level.toUpperCase().padEnd(5)} ${node === undefined ? '' : `[${node}] `}${text}\n`;
}
