import { fstatSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { clientOptions, commandConfigOf } from '../client-options.ts';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import { tell } from '../output.ts';
import { transferStatus, withProgress } from '../progress.ts';
import { checkConsumeFlags, type ConsumeFlags, wantsJson, withConfig } from './flags.ts';
import { findRange } from './range.ts';
import { jsonFormat, textFormat } from './record-format.ts';
import { RecordPrinter } from './record-printer.ts';

/** After a signal, how long a write under way has to finish. Its reader may never take it. */
const LAST_WRITE_TIMEOUT_MS = 2000;

export async function consume(given: ConsumeFlags, interrupts: Interrupts): Promise<void> {
  checkConsumeFlags(given);
  const config = await unless(interrupts.first, commandConfigOf(given));
  const flags = withConfig(given, config);
  const options = clientOptions(flags, config);
  const format = wantsJson(flags)
    ? jsonFormat
    : textFormat(flags['formatter-property'] ?? [], process.stdout.isTTY);
  const searching = withProgress(() => 'Finding where to start', findRange(flags, options));
  const printer = new RecordPrinter(options, await unless(interrupts.first, searching), format, {
    maxCount: flags['max-messages'] ?? Infinity,
    idleTimeoutMs: flags['timeout-ms'],
  });

  const run = async (): Promise<void> => {
    const printing = printer.printAll();
    try {
      await unless(interrupts.first, printing).catch(ignoreInterrupted);
      printer.stop();
      await Promise.race([printing, sleep(LAST_WRITE_TIMEOUT_MS, undefined, { ref: false })]);
    } finally {
      await printer.close();
    }
  };
  const running = unless(interrupts.second, run());
  // What reads a pipe may be printing to the same terminal.
  if (!fstatSync(1).isFile()) await running;
  else
    await withProgress((elapsedMs) => transferStatus(printer.count, printer.sizeBytes, elapsedMs), running);
  await tell(`Processed a total of ${printer.count} messages`);
  // An export that was cut short must not pass for a whole one.
  if (flags['until-end']) interrupts.first.throwIfAborted();
}
