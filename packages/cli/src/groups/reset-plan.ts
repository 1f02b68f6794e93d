/** The CSV that `--export` writes and `--from-file` reads: topic, partition and offset, after the group if there are several. */
import { createReadStream } from 'node:fs';
import type { PartitionOffset } from '@lograft/client/node';
import { messageOf, OperatorError } from '@lograft/host';
import { MAX_INT } from '../flags.ts';

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const FIELD = String.raw`("(?:[^"]|"")*"|[^",]*)`;
const LINE = new RegExp(String.raw`^(?:${FIELD},)?${FIELD}, *(\d+) *, *(\d+)$`);

export interface PlannedOffset extends PartitionOffset {
  /** Undefined on a line that names none. */
  readonly groupId: string | undefined;
}

export function planLine({ groupId, topic, partition, offset }: PlannedOffset): string {
  const group =
    groupId === undefined || /^[\w.-]+$/.test(groupId) ? groupId : `"${groupId.replaceAll('"', '""')}"`;
  return [...(group === undefined ? [] : [group]), topic, partition, offset].join(',');
}

export function parsePlan(path: string, text: string): PlannedOffset[] {
  const unquote = (field: string): string =>
    field.startsWith('"') ? field.slice(1, -1).replaceAll('""', '"') : field.trim();
  // Trimming also drops a byte order mark and a carriage return.
  return text.split('\n').flatMap((line, index) => {
    if (line.trim() === '') return [];
    const [, group, topic = '', partition, offset] = LINE.exec(line.trim()) ?? [];
    if (unquote(topic) === '' || Number(partition) > MAX_INT || !Number.isSafeInteger(Number(offset)))
      throw new OperatorError(
        `${path}:${index + 1}: expected topic,partition,offset or group,topic,partition,offset.`,
      );
    return {
      groupId: group && unquote(group),
      topic: unquote(topic),
      partition: Number(partition),
      offset: Number(offset),
    };
  });
}

export async function readPlan(path: string): Promise<PlannedOffset[]> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(path, { end: MAX_FILE_BYTES })) chunks.push(chunk as Buffer);
  } catch (error) {
    throw new OperatorError(`Cannot read ${path} (${messageOf(error)}).`);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length > MAX_FILE_BYTES) throw new OperatorError(`${path} is too large for a list of offsets.`);
  // Windows PowerShell writes UTF-16 for `--export > file`.
  return parsePlan(path, bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8'));
}
