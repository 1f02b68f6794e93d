/** Bytes that other implementations wrote. */
const hex = (text: string) => Buffer.from(text, 'hex');

/**
 * Segment files of Apache Kafka 4.4.0, produced by kcat 1.7.1 (librdkafka) and by Java's console producer. Each
 * holds `k1` with forty `a`s and `k2` with forty `b`s, both with the header `h=v`.
 */
export const foreignSegments = {
  'librdkafka gzip': hex(
    '0000000000000000000000610000000002eb74397b000100000001000001a2ac0b672f000001a2ac0b672fffffffffff' +
      'ffffffffffffffffff000000021f8b0800000000000003cb60606060c9360c482412303165309565303030b1641b0524' +
      '1109c09a00bf1f29086a000000',
  ),
  'librdkafka snappy': hex(
    '000000000000000000000057000000000285c1dba2000200000001000001a2ac0b729e000001a2ac0b729effffffffff' +
      'ffffffffffffffffff000000026a2068000000046b3150619a010034020268027668000002046b3250629a0100100202' +
      '680276',
  ),
  'librdkafka lz4': hex(
    '000000000000000000000053000000000203f6fb3c000300000000000001a2ac0b7c40000001a2ac0b7c40ffffffffff' +
      'ffffffffffffffffff0000000104224d18604082130000009f68000000046b3150610100145002026802760000000000' +
      '00000000000001000000530000000002ec076405000300000000000001a2ac0b7c40000001a2ac0b7c40ffffffffffff' +
      'ffffffffffffffff0000000104224d18604082130000009f68000000046b32506201001450020268027600000000',
  ),
  'librdkafka zstd': hex(
    '00000000000000000000005e00000000027759cc33000400000001000001a2ac0b8601000001a2ac0b8601ffffffffff' +
      'ffffffffffffffffff0000000228b52ffd0058250100e068000000046b315061020268027668000002046b3250620202' +
      '680276020040a994e008',
  ),
  'Java gzip': hex(
    '0000000000000000000000610000000002582fd306000100000001000001a2ac0b7225000001a2ac0b72410000000000' +
      '000000000000000000000000021f8b08000000000000ffcb60606060c9360c482412303165309565305830b1641b0524' +
      '1109c09a006f9e77d16a000000',
  ),
  'Java snappy': hex(
    '00000000000000000000006b00000000027c037c12000200000001000001a2ac0b7bb3000001a2ac0b7be80000000000' +
      '0000010000000000000000000282534e41505059000000000100000001000000266a2068000000046b3150619a010034' +
      '020268027668006a02046b3250629a0100100202680276',
  ),
  'Java lz4': hex(
    '0000000000000000000000670000000002f1f672f0000300000001000001a2ac0b8549000001a2ac0b858c0000000000' +
      '0000020000000000000000000204224d18604082270000009f68000000046b315061010014ff0002026802766a008601' +
      '02046b32506201001450020268027600000000',
  ),
  'Java zstd': hex(
    '0000000000000000000000610000000002c28aaeb7000400000001000001a2ac0b8f2b000001a2ac0b8f5c0000000000' +
      '0000030000000000000000000228b52ffd0058240100e068000000046b315061020268027668006202046b3250620202' +
      '680276020040a994e008010000',
  ),
};

export const toolInput = Buffer.from('0123456789abcdefghij'.repeat(7000));

/** `lz4 -B4 -BD -BX --content-size`: three linked blocks, with every checksum. */
export const lz4ToolOutput = hex(
  '04224d185c40e0220200000000004f1f010000ff05303132333435363738396162636465666768696a1400ffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffd450626364656654b4729f0a0100000ff0ffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffe85037' +
    '38396162afd9b35841000000ff05636465666768696a3031323334353637383961621400ffffffffffffffffffffffff' +
    'ffffffffffffffffffffffffffffffffffffffffffffd650666768696a3224dd020000000098a7c3df',
);

/** `zstd --long=27` on a pipe: no content size, a window of 128 MiB and a checksum. */
export const zstdToolOutput = hex(
  '28b52ffd0488e40000a0303132333435363738396162636465666768696a0100d2ff2f9f4c45000008630100dc820742' +
    '079294c8',
);
