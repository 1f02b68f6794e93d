// Gives generated values to Lograft and, by field name, to Java. Both must write the same frame, and read the
// same value from it.
import { inspect, isDeepStrictEqual } from 'node:util';
import {
  type Api,
  ApiVersions,
  decodeRequest,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  ErrorCode,
  type FieldType,
  readRequestHeader,
} from '@lograft/protocol';
import fc from 'fast-check';
import {
  arbitraryStruct,
  arbitraryText,
  hasField,
  versionsOf,
} from '../../../packages/protocol/src/schema/values.fixture.ts';
import { Double, type Oracle, SIDES } from './oracle.ts';

interface Sample {
  readonly side: (typeof SIDES)[number];
  readonly version: number;
  readonly correlationId: number;
  readonly clientId: string | null;
  /** It has every field of the table, even those that this version must leave out. */
  readonly body: Record<string, unknown>;
  /** Offsets and times go beyond 2^53, which Lograft reads but never writes. */
  readonly hasWideNumbers: boolean;
}

type Answer = { refusal: string } | { frame: string; frameWithUnknownTags: string; read: unknown };

/** One sentence for each generated value on which Lograft and Java disagree. */
export async function wireFaults(oracle: Oracle, api: Api, samplesPerVersion: number): Promise<string[]> {
  const faults: string[] = [];
  for (const side of SIDES) {
    for (const version of versionsOf(api)) {
      const type: FieldType = { kind: 'struct', fields: api[side].fields };
      const samples = generate(api, side, version, samplesPerVersion);
      const answers = await oracle.ask<Answer>(
        samples.map((sample) => ({
          ...sample,
          key: api.key,
          body: forJava(type, sample.body, version, version >= api.flexibleFrom),
        })),
      );
      for (const [index, sample] of samples.entries()) {
        const fault = compare(api, sample, answers[index]!);
        if (fault !== undefined) faults.push(`${side} v${version}, ${fault}, given ${show(sample.body)}`);
      }
    }
  }
  return faults;
}

function generate(api: Api, side: Sample['side'], version: number, count: number): Sample[] {
  const seed = api.key * 100 + version;
  return [false, true].flatMap((hasWideNumbers) => {
    const sample = fc.record({
      correlationId: fc.integer(),
      clientId: fc.option(arbitraryText),
      body: arbitraryStruct(api[side].fields, { version, hasWideNumbers, hasLargeFields: true })
        // That one reply is always laid out as version 0.
        .filter((body) => api.key !== ApiVersions.key || body.errorCode !== ErrorCode.UNSUPPORTED_VERSION),
    });
    return fc
      .sample(sample, { seed, numRuns: hasWideNumbers ? Math.ceil(count / 4) : count })
      .map((drawn) => ({ ...drawn, side, version, hasWideNumbers }));
  });
}

function compare(api: Api, sample: Sample, answer: Answer): string | undefined {
  if ('refusal' in answer) return `Java refuses: ${answer.refusal}`;
  const { side, version, correlationId, body } = sample;
  const frame = Buffer.from(answer.frame, 'base64');

  if (!sample.hasWideNumbers) {
    const ours = Buffer.concat((side === 'request' ? encodeRequest : encodeResponse)(api, sample, body));
    if (ours.readInt32BE(0) !== frame.length || !ours.subarray(4).equals(frame)) {
      return `the bytes differ: Lograft wrote ${show(ours)}, and Java after the length ${show(frame)}`;
    }
  }

  const expected = {
    ...(side === 'request' ? { apiKey: api.key, version } : {}),
    correlationId,
    body: fromJava({ kind: 'struct', fields: api[side].fields }, answer.read),
  };
  for (const bytes of [frame, Buffer.from(answer.frameWithUnknownTags, 'base64')]) {
    const read = readFrame(api, sample, bytes);
    if (!isDeepStrictEqual(read, expected)) {
      return `the values differ: Lograft read ${show(read)}, and Java ${show(expected)}`;
    }
  }
  return undefined;
}

function readFrame(api: Api, { side, version }: Sample, frame: Buffer): unknown {
  try {
    if (side === 'response') return decodeResponse(api, version, frame);
    return { ...readRequestHeader(frame), body: decodeRequest(api, version, frame) };
  } catch (error) {
    return String(error);
  }
}

/** Leaves out what the version lacks, since Java refuses to drop a field silently. */
function forJava(type: FieldType, value: unknown, version: number, isFlexible: boolean): unknown {
  if (value === null) return null;
  if (type.kind === 'array') {
    return (value as unknown[]).map((element) => forJava(type.element, element, version, isFlexible));
  }
  if (type.kind === 'float64') return new Double(value as number);
  if (type.kind !== 'struct') return value;
  const struct = value as Record<string, unknown>;
  return Object.fromEntries(
    Object.entries(type.fields)
      .filter(([, { spec }]) => hasField(spec, version, isFlexible))
      .map(([name, { spec }]) => [name, forJava(spec.type, struct[name], version, isFlexible)]),
  );
}

function fromJava(type: FieldType, value: unknown): unknown {
  if (value === null || value === undefined) return value;
  switch (type.kind) {
    case 'int64':
      return Math.min(Number.MAX_SAFE_INTEGER, Math.max(Number.MIN_SAFE_INTEGER, Number(value)));
    case 'id64':
      return BigInt(value as string);
    case 'bytes':
    case 'records':
      return Buffer.from(value as string, 'base64');
    case 'array':
      return (value as unknown[]).map((element) => fromJava(type.element, element));
    case 'struct':
      return Object.fromEntries(
        Object.entries(type.fields).map(([name, { spec }]) => [
          name,
          fromJava(spec.type, (value as Record<string, unknown>)[name]),
        ]),
      );
    default:
      return value;
  }
}

function show(value: unknown): string {
  return inspect(value, {
    depth: null,
    compact: true,
    breakLength: Infinity,
    maxStringLength: 40,
    maxArrayLength: 5,
  });
}
