import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, OperatorError } from '@lograft/host';
import { quote } from '@lograft/metadata/settings';
import properties from 'dot-properties';
import type { SettingEntry } from './given-settings.ts';

const MAX_FILE_BYTES = 1024 * 1024;

const READ_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'permission is denied',
};

/** Reads a Java properties file, however an editor saved it. */
export async function readSettingsFile(path: string): Promise<SettingEntry[]> {
  const unreadable = (reason: string): Error =>
    new OperatorError(`Cannot read the settings in ${JSON.stringify(path)}: ${reason}.`);
  const bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES })).catch((error: unknown) => {
    const code = error instanceof Error && 'code' in error ? String(error.code) : '';
    throw unreadable(READ_FAILURES[code] ?? messageOf(error));
  });
  if (bytes.length > MAX_FILE_BYTES) throw unreadable('it is larger than 1 MiB');
  const text = decode(bytes);
  if (text.includes('\0')) throw unreadable('it is not text in UTF-8, UTF-16 or Latin-1');
  return parseSettings(text, path);
}

function decode(bytes: Buffer): string {
  // Without a byte order mark, UTF-16 shows in the zero half of its first character.
  const [first, second] = bytes;
  if (bytes.length % 2 === 0) {
    if ((first === 0xff && second === 0xfe) || second === 0) return bytes.toString('utf16le');
    if ((first === 0xfe && second === 0xff) || first === 0) return bytes.swap16().toString('utf16le');
  }
  // Latin-1 is what Kafka assumes.
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'latin1');
}

function parseSettings(saved: string, path: string): SettingEntry[] {
  // Trimming drops a byte order mark too, and lets a backslash continue a line despite spaces after it.
  const text = saved
    .split(/\r*\n|\r/)
    .map((line) => line.trim())
    .join('\n');
  const entries: SettingEntry[] = [];
  let line = 1;
  let position = 0;
  for (const node of properties.parseLines(text, true)) {
    if (!(node instanceof properties.Pair)) continue;
    const [keyStart = 0, , valueStart, valueEnd] = node.range ?? [];
    for (; position < keyStart; position++) if (text[position] === '\n') line++;
    const entry = { key: node.key.trim(), value: node.value.trim(), origin: `${path}:${line}` };
    const pitfall = pitfallIn(text.slice(valueStart, valueEnd));
    if (pitfall !== undefined)
      throw new OperatorError(`${entry.origin}: the value of ${quote(entry.key)} ${pitfall}.`);
    entries.push(entry);
  }
  return entries;
}

/** What the format would silently read as something that nobody means. */
function pitfallIn(written: string): string | undefined {
  if (/\\(?!u[\da-fA-F]{4})[\p{L}\d]/u.test(written.replaceAll('\\\\', ''))) {
    return 'has a backslash that would be dropped, so write / or \\\\ in its place';
  }
  // That setting would be lost, and its secret shown as part of this one. A JAAS option's value is in quotes.
  if (/\\\n[a-z]+(?:\.[\w-]+)+ *=(?! *["'])/.test(written))
    return 'runs into the next setting, so take away the backslash at the end of its last line';
  // A password in `sasl.jaas.config` may have anything between its quotes.
  if (/\s#/.test(written.replaceAll(/"[^"]*"/g, '""')))
    return 'runs into a comment, which needs a line of its own';
  if (isInQuotes(written)) return 'is in quotes, which would become part of it';
  return undefined;
}

export function isInQuotes(value: string): boolean {
  return /^["'“‘].*["'”’]$/.test(value);
}
