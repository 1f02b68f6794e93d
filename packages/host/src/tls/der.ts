// As much of ASN.1's distinguished encoding as the names in a certificate need.
import { PemError } from './pem.ts';

export interface Element {
  readonly tag: number;
  readonly content: Buffer;
  /** With its tag and length. */
  readonly whole: Buffer;
}

export const malformed = (): PemError => new PemError('has a certificate that is malformed');

export function readElements(bytes: Buffer): Element[] {
  const elements: Element[] = [];
  for (let position = 0; position < bytes.length;) {
    const [tag = 0, first = 0x80] = bytes.subarray(position, position + 2);
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const start = position + 2 + lengthBytes;
    if (first === 0x80 || lengthBytes > 3 || start > bytes.length) throw malformed();
    const end = start + (lengthBytes === 0 ? first : bytes.readUIntBE(position + 2, lengthBytes));
    if (end > bytes.length) throw malformed();
    elements.push({ tag, content: bytes.subarray(start, end), whole: bytes.subarray(position, end) });
    position = end;
  }
  return elements;
}

export function writeElement(tag: number, ...parts: readonly Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size =
    length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

/** Real ones are far shorter, and the cost of reading one grows with the square of its length. */
const MAX_OBJECT_ID_BYTES = 128;

export function readObjectId(content: Buffer): string {
  if (content.length > MAX_OBJECT_ID_BYTES) throw malformed();
  const arcs: bigint[] = [];
  let arc = 0n;
  for (const byte of content) {
    arc = arc * 128n + BigInt(byte & 0x7f);
    if (byte >= 0x80) continue;
    arcs.push(arc);
    arc = 0n;
  }
  const [joint, ...rest] = arcs;
  if (joint === undefined) throw malformed();
  const root = joint < 80n ? joint / 40n : 2n;
  return [root, joint - root * 40n, ...rest].join('.');
}

export function writeObjectId(dotted: string): Buffer {
  const [root = 0, second = 0, ...rest] = dotted.split('.').map(Number);
  const bytes = [root * 40 + second, ...rest].flatMap((arc) => {
    const digits = [arc & 0x7f];
    for (let high = arc >> 7; high > 0; high >>= 7) digits.unshift((high & 0x7f) | 0x80);
    return digits;
  });
  return writeElement(0x06, Buffer.from(bytes));
}
