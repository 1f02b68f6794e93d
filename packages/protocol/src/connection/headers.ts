// Whole frames: the length prefix, a request or response header, and a body.
import { flatParser } from '../flat-parser.ts';
import { ErrorCode } from '../error-codes.ts';
import type { Api, RequestInput, RequestOf, ResponseInput, ResponseOf } from '../schema/api.ts';
import { ProtocolError, Reader } from '../schema/reader.ts';
import { type ErrorTally, totalBytes, Writer } from '../schema/writer.ts';
import { FRAME_PREFIX_BYTES } from './frame-reader.ts';

const API_VERSIONS_KEY = 18;
const REQUEST_HEADER_BYTES = 8;
const requestHeader = flatParser().int16be('apiKey').int16be('version').int32be('correlationId');

/** The part of a request's header that is the same in every version. */
export interface RequestHeader {
  readonly apiKey: number;
  readonly version: number;
  readonly correlationId: number;
}

export function readRequestHeader(frame: Buffer): RequestHeader {
  if (frame.length < REQUEST_HEADER_BYTES)
    throw new ProtocolError('the frame is too short for a request header');
  return requestHeader.parse(frame) as RequestHeader;
}

export function readClientId(frame: Buffer): string {
  const reader = new Reader(frame, REQUEST_HEADER_BYTES);
  return reader.string(Math.max(0, reader.int16()));
}

export function decodeRequest<A extends Api>(
  api: A,
  version: number,
  frame: Buffer,
  maxElements?: number,
): RequestOf<A> {
  const reader = new Reader(frame, REQUEST_HEADER_BYTES, maxElements);
  // The client id, whose length is never compact.
  reader.take(Math.max(0, reader.int16()));
  if (version >= api.flexibleFrom) reader.skipTags();
  return api.request.read(reader, version) as RequestOf<A>;
}

export function encodeRequest<A extends Api>(
  api: A,
  header: { readonly version: number; readonly correlationId: number; readonly clientId: string | null },
  body: RequestInput<A>,
): Buffer[] {
  const writer = startFrame();
  writer.int16(api.key);
  writer.int16(header.version);
  writer.int32(header.correlationId);
  writer.string(header.clientId, false);
  if (header.version >= api.flexibleFrom) writer.unsignedVarint(0);
  api.request.write(writer, body, header.version);
  return finishFrame(writer);
}

export function decodeResponse<A extends Api>(
  api: A,
  version: number,
  frame: Buffer,
): { correlationId: number; body: ResponseOf<A> } {
  const reader = new Reader(frame);
  const correlationId = reader.int32();
  if (hasResponseTags(api, version)) reader.skipTags();
  // A broker that does not know the version of ApiVersions says so in the layout of version 0.
  const isRefusal =
    api.key === API_VERSIONS_KEY && new Reader(frame, 4).int16() === ErrorCode.UNSUPPORTED_VERSION;
  return { correlationId, body: api.response.read(reader, isRefusal ? 0 : version) as ResponseOf<A> };
}

export function encodeResponse<A extends Api>(
  api: A,
  { version, correlationId }: Omit<RequestHeader, 'apiKey'>,
  body: ResponseInput<A>,
  errors?: ErrorTally,
): Buffer[] {
  const writer = startFrame(errors);
  writer.int32(correlationId);
  if (hasResponseTags(api, version)) writer.unsignedVarint(0);
  api.response.write(writer, body, version);
  return finishFrame(writer);
}

/** The ApiVersions header never changes, since it is read before any version is agreed. */
function hasResponseTags(api: Api, version: number): boolean {
  return version >= api.flexibleFrom && api.key !== API_VERSIONS_KEY;
}

function startFrame(errors?: ErrorTally): Writer {
  const writer = new Writer(errors);
  writer.int32(0);
  return writer;
}

function finishFrame(writer: Writer): Buffer[] {
  const chunks = writer.finish();
  chunks[0]?.writeInt32BE(totalBytes(chunks) - FRAME_PREFIX_BYTES, 0);
  return chunks;
}
