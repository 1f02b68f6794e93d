import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ErrorCode } from '../error-codes.ts';
import * as messages from '../messages/index.ts';
import { type Api, ProtocolError } from '../schema/index.ts';
import { arbitraryStruct, versionsOf } from '../schema/values.fixture.ts';
import {
  decodeRequest,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  readRequestHeader,
} from './headers.ts';

const { ApiVersions, InitProducerId, Metadata } = messages;
const apis = Object.values<unknown>(messages).filter((it): it is Api =>
  Object.hasOwn(it as object, 'request'),
);

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const withoutPrefix = (chunks: Buffer[]) => Buffer.concat(chunks).subarray(4);

test.each([
  [1, '00000011  0016 0001 00000007 0001 63  ffff 00000005'],
  [2, '00000012  0016 0002 00000007 0001 63 00  00 00000005 00'],
])('a request of version %i is framed as %s', (version, wire) => {
  const body = { transactionalId: null, transactionTimeoutMs: 5 };
  const chunks = encodeRequest(InitProducerId, { version, correlationId: 7, clientId: 'c' }, body);
  expect(Buffer.concat(chunks)).toEqual(hex(wire));
  expect(readRequestHeader(withoutPrefix(chunks))).toEqual({ apiKey: 22, version, correlationId: 7 });
  expect(decodeRequest(InitProducerId, version, withoutPrefix(chunks))).toMatchObject(body);
});

test('a frame shorter than a request header is refused', () => {
  expect(() => readRequestHeader(Buffer.alloc(7))).toThrow(ProtocolError);
});

test('a request is held to the limit on elements', () => {
  const topics = [{ name: 'a' }, { name: 'b' }];
  const header = { version: 1, correlationId: 1, clientId: null };
  const frame = withoutPrefix(encodeRequest(Metadata, header, { topics }));
  expect(decodeRequest(Metadata, 1, frame, 2)).toMatchObject({ topics });
  expect(() => decodeRequest(Metadata, 1, frame, 1)).toThrow('more than 1 array elements');
});

describe('an ApiVersions reply', () => {
  const apiKeys = [{ apiKey: 18, minVersion: 0, maxVersion: 2 }];
  const reply = (version: number, errorCode: number) =>
    withoutPrefix(encodeResponse(ApiVersions, { version, correlationId: 7 }, { errorCode, apiKeys }));

  test('has no tags in its header, even when flexible', () => {
    expect(reply(3, 0)).toEqual(hex('00000007  0000 02 0012 0000 0002 00 00000000 00'));
  });

  test('that refuses the version is read as version 0', () => {
    const errorCode = ErrorCode.UNSUPPORTED_VERSION;
    expect(decodeResponse(ApiVersions, 4, reply(0, errorCode)).body).toMatchObject({ errorCode, apiKeys });
  });

  test('with any other error is read in the version asked for', () => {
    const errorCode = ErrorCode.INVALID_REQUEST;
    expect(decodeResponse(ApiVersions, 4, reply(4, errorCode)).body).toMatchObject({ errorCode, apiKeys });
  });
});

describe.each(apis)('$name', (api) => {
  const sides = [
    { fields: api.request.fields, encode: encodeRequest, decode: decodeRequest },
    { fields: api.response.fields, encode: encodeResponse, decode: decodeResponse },
  ];
  const frames = sides.flatMap(({ fields, encode, decode }) =>
    versionsOf(api).flatMap((version) =>
      fc.sample(arbitraryStruct(fields, { version }), { seed: version, numRuns: 4 }).map((body) => ({
        bytes: withoutPrefix(encode(api, { version, correlationId: 1, clientId: 'c' }, body)),
        isRefused(bytes: Buffer) {
          try {
            decode(api, version, bytes);
            return false;
          } catch (error) {
            if (error instanceof ProtocolError) return true;
            throw error;
          }
        },
      })),
    ),
  );

  test('cut short is refused', () => {
    for (const frame of frames) {
      expect(frame.isRefused(frame.bytes)).toBe(false);
      for (let cut = 1; cut <= frame.bytes.length; cut *= 2) {
        expect(frame.isRefused(frame.bytes.subarray(0, -cut))).toBe(true);
      }
    }
  });

  test('with bytes overwritten is read or refused, and throws nothing else', () => {
    const patch = fc.oneof(
      fc.uint8Array({ minLength: 1, maxLength: 6 }),
      fc.constantFrom(
        ...['00', 'ff', '7fffffff', '80000000', 'ffffffff', 'ffffffff0f', '808080808080'].map(hex),
      ),
    );
    const numRuns = process.env.LOGRAFT_TEST_FULL ? 30_000 : 1000;
    const outcomes = fc
      .sample(fc.noBias(fc.tuple(fc.constantFrom(...frames), fc.nat(), patch)), { seed: api.key, numRuns })
      .map(([frame, position, bytes]) => {
        const mutated = Buffer.from(frame.bytes);
        Buffer.from(bytes).copy(mutated, position % mutated.length);
        return frame.isRefused(mutated);
      });
    expect(new Set(outcomes)).toEqual(new Set([true, false]));
  });
});
