import type { Bytes } from '../../src/contract.ts';

type Raw = Uint8Array<ArrayBuffer>;

export const HEX_ROW_BYTES = 16;

export function rawOf({ encoding, data }: Bytes): Raw {
  if (encoding === 'utf8') return new TextEncoder().encode(data);
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

export function toHex(bytes: Raw): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');
}

/** Undefined unless the text is pairs of hex digits, with or without white space. */
export function fromHex(text: string): Bytes | undefined {
  const digits = text.replaceAll(/\s/g, '');
  if (digits.length % 2 === 1 || /[^\da-f]/i.test(digits)) return undefined;
  const binary = digits.replaceAll(/../g, (pair) => String.fromCharCode(parseInt(pair, 16)));
  return { encoding: 'base64', data: btoa(binary) };
}

/** Rows of a position, its bytes, and those of them that are ASCII. */
export function hexDump(bytes: Raw, start: number, end: number): string {
  const rows: string[] = [];
  for (let position = start; position < Math.min(end, bytes.length); position += HEX_ROW_BYTES) {
    const row = bytes.subarray(position, position + HEX_ROW_BYTES);
    const ascii = String.fromCharCode(...row).replaceAll(/[^ -~]/g, '.');
    rows.push(`${position.toString(16).padStart(8, '0')}  ${toHex(row).padEnd(HEX_ROW_BYTES * 3)} ${ascii}`);
  }
  return rows.join('\n');
}

/** Cuts text into parts that a browser lays out quickly: at a line's end if one is near, and never inside a character. */
export function partsOf(text: string, maxLength: number): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length;) {
    let part = text.slice(start, start + maxLength);
    if (start + maxLength < text.length) {
      const lineEnd = part.lastIndexOf('\n') + 1;
      part = lineEnd > maxLength / 2 ? part.slice(0, lineEnd) : part.replace(/[\ud800-\udbff]$/, '');
    }
    parts.push(part);
    start += part.length;
  }
  return parts;
}
