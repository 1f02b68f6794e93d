import { Metadata } from '@lograft/protocol';
import { requestFrame } from '../support/raw-connection.ts';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

/** A well-framed request of any key and version, with a null client id, no tags and no body. */
export function bareRequest(apiKey: number, version: number, correlationId = 0): Buffer {
  const frame = hex('0000000b 0000 0000 00000000 ffff 00');
  frame.writeInt16BE(apiKey, 4);
  frame.writeInt16BE(version, 6);
  frame.writeInt32BE(correlationId, 8);
  return frame;
}

/** What no listener can take, and what the log must say about it. */
export const BAD_BYTES = [
  { name: 'text', bytes: Buffer.from('hello, is anybody there?\n'), cause: /length/ },
  { name: 'framed garbage', bytes: hex(`00000040 ${'01a7'.repeat(32)}`), cause: /key 423/i },
  {
    name: 'an HTTP request',
    bytes: Buffer.from('GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n'),
    cause: /HTTP/,
  },
  { name: 'a TLS hello', bytes: hex(`16 0301 0200 01 0001fc 0303 ${'00'.repeat(506)}`), cause: /TLS/ },
  { name: 'a negative length', bytes: hex('ffffffff'), cause: /negative/ },
  { name: 'a huge length', bytes: hex('7fffffff'), cause: /2147483647/ },
  { name: 'a length just over 100 MiB', bytes: hex('06400001'), cause: /104857601/ },
  { name: 'a frame shorter than a header', bytes: hex('00000003 001200'), cause: /short/ },
];

/** A Metadata request that promises two thousand million topics and holds none. */
export function overlongArray(): Buffer {
  const frame = requestFrame(Metadata, 1, { topics: [] });
  frame.writeInt32BE(2_000_000_000, frame.length - 4);
  return frame;
}
