import { InvariantError } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { array, bool, bytes, id64, int8, int16, int32, string, struct, structs, uuid } from './field.ts';
import { ProtocolError } from './reader.ts';
import { Schema } from './schema.ts';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

describe('versions', () => {
  const schema = new Schema(
    {
      name: string,
      old: int8.until(0).default(-1),
      items: structs({ id: int16, isNew: bool.since(1) }),
    },
    2,
  );
  const value = { name: 'a', old: 5, items: [{ id: 1, isNew: true }] };

  test.each([
    [0, '0001 61  05  00000001 0001', { ...value, items: [{ id: 1, isNew: false }] }],
    [1, '0001 61  00000001 0001 01', { ...value, old: -1 }],
    [2, '02 61  02 0001 01 00  00', { ...value, old: -1 }],
  ])('version %i is %s, and what it lacks reads as the default', (version, wire, read) => {
    expect(schema.encode(value, version)).toEqual(hex(wire));
    expect(schema.decode(hex(wire), version)).toEqual(read);
  });
});

describe('defaults', () => {
  const schema = new Schema({
    id: id64.since(1).default(-1n),
    text: string.since(1).default('"quoted"\n'),
    topicId: uuid.since(1),
    data: bytes.since(1),
    list: array(int32).since(1),
    inner: struct({ epoch: int32.default(-1), note: string.nullable().default(null) }).since(1),
  });

  test.each([0, 1])('stand in for what the writer of version %i leaves out', (version) => {
    expect(schema.decode(schema.encode({}, version), version)).toEqual({
      id: -1n,
      text: '"quoted"\n',
      topicId: 'AAAAAAAAAAAAAAAAAAAAAA',
      data: Buffer.alloc(0),
      list: [],
      inner: { epoch: -1, note: null },
    });
  });

  test('are not shared between messages', () => {
    const first = schema.decode(hex('00'));
    first.list.push(1);
    first.inner.epoch = 7;
    expect(schema.decode(hex('00'))).toMatchObject({ list: [], inner: { epoch: -1 } });
  });
});

describe('null', () => {
  const schema = new Schema({ a: string.nullable(1), b: bytes.nullable(1), c: array(int8).nullable(1) }, 2);
  const nulls = { a: null, b: null, c: null };

  test.each([
    [1, 'ffff ffffffff ffffffff'],
    [2, '00 00 00 00'],
  ])('in version %i is %s', (version, wire) => {
    expect(schema.encode(nulls, version)).toEqual(hex(wire));
    expect(schema.decode(hex(wire), version)).toEqual(nulls);
  });

  test('is written as empty in a version without it', () => {
    expect(schema.encode(nulls, 0)).toEqual(hex('0000 00000000 00000000'));
  });

  test.each(['ffff 00000000 00000000', '0000 ffffffff 00000000', '0000 00000000 ffffffff'])(
    'is refused in a version without it: %s',
    (wire) => expect(() => schema.decode(hex(wire), 0)).toThrow(ProtocolError),
  );

  test('cannot be declared where the wire has no way to say it', () => {
    expect(() => int32.nullable()).toThrow(InvariantError);
    expect(() => array(string.nullable())).toThrow(InvariantError);
  });

  test('marks a struct with -1, or with 0 where it is tagged', () => {
    const inner = struct({ id: int8 }).nullable();
    const schema = new Schema({ inline: inner, tagged: inner.tag(0) });
    const values = [null, { id: 7 }].map((each) => ({ inline: each, tagged: each }));
    const encoded = values.map((value) => schema.encode(value));
    expect(encoded.map((each) => each.toString('hex'))).toEqual(['ff01000100', '010700010003010700']);
    expect(encoded.map((each) => schema.decode(each))).toEqual(values);
  });
});

describe('tagged fields', () => {
  const schema = new Schema(
    {
      epoch: int8.default(-1).tag(4),
      id: int8,
      note: string.nullable().default(null).tag(0),
      list: array(int8).nullable().tag(1),
      data: bytes.tag(2),
      outer: struct({ inner: struct({ x: int8.default(1), y: int8.default(2) }).since(0) }).tag(3),
    },
    1,
  );
  const defaults = { epoch: -1, note: null, list: [], data: hex(''), outer: { inner: { x: 1, y: 2 } } };

  test('are left out at their defaults, however those are given', () => {
    for (const given of [{}, defaults, { outer: {} }, { outer: { inner: { y: 2 } } }]) {
      expect(schema.encode({ id: 9, ...given }, 1)).toEqual(hex('09 00'));
    }
    expect(schema.decode(hex('09 00'), 1)).toEqual({ id: 9, ...defaults });
  });

  test('come last, in the order of their tags, each with its size', () => {
    const value = {
      id: 9,
      epoch: 0,
      note: '',
      list: null,
      data: hex('aa'),
      outer: { inner: { x: 1, y: 3 } },
    };
    const wire = hex('09 05  00 01 01  01 01 00  02 02 02aa  03 04 01030000  04 01 00');
    expect(schema.encode(value, 1)).toEqual(wire);
    expect(schema.decode(wire, 1)).toEqual(value);
  });

  test('do not exist before the first flexible version', () => {
    expect(schema.encode({ id: 9, epoch: 3 }, 0)).toEqual(hex('09'));
    expect(schema.decode(hex('09'), 0)).toEqual({ id: 9, ...defaults });
  });

  test('may be unknown, or longer than the table says', () => {
    const wire = hex('09 03  00 04 0261eeee  04 01 07  63 02 ffff');
    expect(schema.decode(wire, 1)).toEqual({ ...defaults, id: 9, note: 'a', epoch: 7 });
  });

  test.each([
    ['overruns its size', '09 01 04 00 07'],
    ['declares more than is there', '09 01 04 02 07'],
  ])('one that %s is refused', (_fault, wire) => {
    expect(() => schema.decode(hex(wire), 1)).toThrow(ProtocolError);
  });
});

test("a field may bear a reserved word's name, or one that the generated code uses", () => {
  const schema = new Schema({ default: int8, v: int8, w: int8, r: int8, f0: array(int8), n: int8.tag(0) });
  const value = { default: 1, v: 2, w: 3, r: 4, f0: [5], n: 6 };
  expect(schema.decode(schema.encode(value))).toEqual(value);
});
