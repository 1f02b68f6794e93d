import { DiskError, OperatorError } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import { required } from '../flags.ts';
import { print, printLines } from '../output.ts';
import { dumpFile, type DumpOptions, segmentPathOf } from './dump-file.ts';
import type { DumpLogFlags } from './flags.ts';

/** Prints every file to its end, and then fails if any was damaged. */
export async function dumpLog(flags: DumpLogFlags): Promise<void> {
  const recordDetail = flags['print-data-log'] ? 'contents' : 'records';
  const detail: DumpOptions['detail'] =
    flags['print-data-log'] || flags['deep-iteration'] ? recordDetail : 'batches';
  let firstDamage: string | undefined;
  let damageCount = 0;

  const host = createNodeHost();
  try {
    for (const path of required('files', flags.files)) {
      const onDamage = (what: string): void => {
        firstDamage ??= `${JSON.stringify(path)} is damaged: ${what}`;
        damageCount++;
      };
      const lines = dumpFile(host.disk, path, { detail, onDamage });
      for (const needed of [path, segmentPathOf(path)]) {
        if ((await host.disk.size(needed)) === undefined)
          throw new OperatorError(`There is no file ${JSON.stringify(needed)}.`);
      }
      await print(`Dumping ${path}\n`);
      await printLines(lines).catch((error: unknown) => {
        if (!(error instanceof DiskError)) throw error;
        throw new OperatorError(`Cannot read ${JSON.stringify(path)}: ${error.message}.`);
      });
    }
  } finally {
    host.close();
  }
  if (firstDamage === undefined) return;
  throw new OperatorError(`${firstDamage}${damageCount > 1 ? ` (the first of ${damageCount} faults)` : ''}.`);
}
