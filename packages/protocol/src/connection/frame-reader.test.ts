import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { BufferPool, type Lease } from '../buffer-pool.ts';
import { ProtocolError } from '../schema/reader.ts';
import { FrameReader } from './frame-reader.ts';

const MAX_FRAME_BYTES = 100 * 1024 * 1024;

function prefix(length: number) {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(length);
  return bytes;
}

/** The pattern's period is prime, so bytes that land in the wrong place do not match. */
const PATTERN = Buffer.from(Array.from({ length: 251 }, (_, index) => index));

function setUp(maxFrameBytes = MAX_FRAME_BYTES) {
  const pool = new BufferPool();
  const frames: Lease[] = [];
  const lease = vi.spyOn(pool, 'lease');
  return { frames, lease, reader: new FrameReader(pool, maxFrameBytes, (frame) => frames.push(frame)) };
}

test('frames come out whole, however the stream is split and whichever offers the socket takes', () => {
  const size = fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 150_000 }));
  const read = fc.record({ sizeBytes: size, takesOffer: fc.boolean() });
  let directReads = 0;
  fc.assert(
    fc.property(fc.array(size), fc.array(read, { minLength: 6 }), (sizesBytes, reads) => {
      const bodies = sizesBytes.map((sizeBytes, index) =>
        Buffer.alloc(sizeBytes + index, PATTERN).subarray(index),
      );
      const stream = Buffer.concat(bodies.flatMap((body) => [prefix(body.length), body]));
      const matches: boolean[] = [];
      const reader = new FrameReader(new BufferPool(), MAX_FRAME_BYTES, (frame) => {
        matches.push(frame.bytes.equals(bodies[matches.length]!));
        frame.release();
      });
      const socketBuffer = Buffer.alloc(64 * 1024);
      for (let position = 0, turn = 0; position < stream.length; turn++) {
        const { sizeBytes, takesOffer } = reads[turn % reads.length]!;
        const offer = reader.nextBuffer();
        const memory = takesOffer && offer !== undefined ? offer : socketBuffer;
        const bytes = memory.subarray(0, stream.copy(memory, 0, position, position + sizeBytes));
        position += bytes.length;
        reader.onBytes(bytes);
        if (memory === socketBuffer) bytes.fill(0xdb);
        else directReads += 1;
      }
      expect(matches).toEqual(bodies.map(() => true));
      expect(reader.partialBytes).toBe(0);
    }),
    { seed: 1, numRuns: 150 },
  );
  expect(directReads).toBeGreaterThan(100);
});

test('after its first read, a large frame is read in place', () => {
  const { reader, frames, lease } = setUp();
  const body = Buffer.alloc(1_000_000, PATTERN);
  reader.onBytes(Buffer.concat([prefix(body.length), body.subarray(0, 65_532)]));
  const offer = reader.nextBuffer()!;
  expect(offer).toHaveLength(body.length - 65_532);
  body.copy(offer, 0, 65_532);
  const copy = vi.spyOn(offer, 'copy');
  reader.onBytes(offer);
  expect(frames[0]!.bytes.equals(body)).toBe(true);
  expect(copy).not.toHaveBeenCalled();
  expect(lease).toHaveBeenCalledOnce();
  expect(reader.nextBuffer()).toBeUndefined();
});

test('memory follows the bytes received, not the size declared', () => {
  const { reader, lease } = setUp();
  reader.onBytes(prefix(MAX_FRAME_BYTES));
  expect(lease).not.toHaveBeenCalled();
  for (let receivedBytes = 100; receivedBytes <= 200_000; receivedBytes += 100) {
    reader.onBytes(Buffer.alloc(100));
    expect(lease.mock.lastCall![0]).toBeLessThanOrEqual(32 * receivedBytes);
  }
  expect(reader.partialBytes).toBe(200_004);
  expect(lease).toHaveBeenCalledTimes(3);
  for (const { value: outgrown } of lease.mock.results.slice(0, -1)) {
    expect(() => outgrown.retain()).toThrow('released');
  }
});

test('a frame may be exactly as long as the limit', () => {
  const { reader, frames } = setUp(3);
  reader.onBytes(Buffer.concat([prefix(3), Buffer.from('abc')]));
  expect(frames.map(({ bytes }) => String(bytes))).toEqual(['abc']);
});

test.each([
  ['the peer speaks HTTP', Buffer.from('GET / HTTP/1.1\r\n')],
  ['the peer speaks HTTP', Buffer.from('PRI * HTTP/2.0\r\n')],
  ['the peer speaks HTTP', Buffer.from('HTTP/1.1 400 Bad Request\r\n')],
  ['the peer speaks TLS', Buffer.from('160301020001', 'hex')],
  ['the peer speaks TLS', Buffer.from('15030300020250', 'hex')],
  ['-1 bytes, is negative', prefix(-1)],
  ['0 bytes, is empty', prefix(0)],
  ['104857601 bytes, is over the limit of 104857600', prefix(MAX_FRAME_BYTES + 1)],
  ['2147483647 bytes, is over the limit', prefix(2 ** 31 - 1)],
])('"%s" is said after the frames before it, and costs no memory', (cause, bytes) => {
  const { reader, frames, lease } = setUp();
  reader.onBytes(Buffer.concat([prefix(1), Buffer.of(7), bytes.subarray(0, 2)]));
  expect(() => reader.onBytes(bytes.subarray(2))).toThrow(
    expect.objectContaining({ name: ProtocolError.name, message: expect.stringContaining(cause) }),
  );
  expect(frames).toHaveLength(1);
  expect(lease.mock.calls).toEqual([[1]]);
});
