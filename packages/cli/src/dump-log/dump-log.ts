import { DiskError, OperatorError } from '@lograft/host';
import { createNodeHost } from '@lograft/host/node';
import { required } from '../flags.ts';
import { print, printable, printLines } from '../output.ts';
import { dumpFile, segmentPathOf } from './dump-file.ts';
import { type Finding, jsonLine, textLine } from './findings.ts';
import type { DumpLogFlags } from './flags.ts';

/** Prints every file to its end, and then fails if any was damaged. */
export async function dumpLog(flags: DumpLogFlags): Promise<void> {
  const withContents = flags['print-data-log'] ?? false;
  const withRecords = withContents || (flags['deep-iteration'] ?? false);
  let firstDamage: string | undefined;
  let damageCount = 0;

  const host = createNodeHost();
  try {
    for (const path of required('files', flags.files)) {
      const onDamage = (what: string): void => {
        firstDamage ??= `${JSON.stringify(path)} is damaged: ${what}`;
        damageCount++;
      };
      const findings = dumpFile(host.disk, path, { withRecords, onDamage });
      for (const needed of [path, segmentPathOf(path)]) {
        if ((await host.disk.size(needed)) === undefined)
          throw new OperatorError(`There is no file ${JSON.stringify(needed)}.`);
      }
      if (!flags.json) await print(`Dumping ${path}\n`);
      await printLines(linesOf(findings, path, flags.json ?? false, withContents)).catch((error: unknown) => {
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

async function* linesOf(
  findings: AsyncIterable<Finding>,
  path: string,
  asJson: boolean,
  withContents: boolean,
): AsyncGenerator<string> {
  for await (const finding of findings) {
    const line = (asJson ? jsonLine : textLine)(finding, path, withContents);
    yield process.stdout.isTTY ? printable(line) : line;
  }
}
