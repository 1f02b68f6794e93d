// Requests that fit their schema. Most fields make sense, so that the few that do not get past the first check.
import { type Image, topicSettings } from '@lograft/metadata';
import {
  buildBatch,
  CODECS,
  type Fields,
  type FieldSpec,
  type FieldType,
  METADATA_TOPIC,
  ZERO_UUID,
} from '@lograft/protocol';
import { mutate, overwriteUnderBatchCrcs, pick, type Random } from './mutate.ts';

export const TARGET_TOPICS = ['a', 'b', 'c'];

export const HOSTILE_TEXTS = ['', '.', '..', '../a', 'A', '\0', '\n', '🪵', '__proto__', 'constructor', '%s']
  .concat(
    '__consumer_offsets',
    '__transaction_state',
    METADATA_TOPIC,
    'x'.repeat(249),
    'x'.repeat(32_767),
    '\x01'.repeat(32_767),
  )
  .concat(
    '-1',
    '0',
    '1',
    '14',
    '2147483647',
    '9223372036854775807',
    '1e999',
    'NaN',
    'true',
    'compact',
    'zstd',
  );

export const SETTING_NAMES = Object.values(topicSettings).map(({ name }) => name);
export const SETTING_VALUES = [
  '0',
  '1',
  '2',
  '14',
  '100',
  '2147483647',
  '9223372036854775807',
  '-1',
  'true',
  'LogAppendTime',
  'compact',
  '*',
  '0:2',
];

/** Values that a sound client could send, by the field's name. */
const SENSIBLE: Record<string, readonly unknown[]> = {
  acks: [-1, 1, 1, 0],
  transactionalId: TARGET_TOPICS,
  transactionTimeoutMs: [100, 10_000],
  keyType: [0, 1],
  replicaId: [-1, -1, -2],
  sessionEpoch: [-1, 0],
  currentLeaderEpoch: [-1],
  lastFetchedEpoch: [-1, 0],
  maxBytes: [1, 1e6],
  partitionMaxBytes: [1, 1e6],
  timeoutMs: [1000],
  timestamp: [-1, -2, -3, 0, 1_800_000_000_000],
  numPartitions: [-1, 2],
  replicationFactor: [-1, 1, 2],
  assignments: [[]],
  brokerIds: [[1], [1, 2]],
  replicas: [[1], [2], [1, 2], [2, 1]],
  path: ['/data'],
  resourceType: [2, 2, 4],
  resourceName: [...TARGET_TOPICS, '1'],
  topicName: [METADATA_TOPIC],
  value: SETTING_VALUES,
  memberId: ['', '', 'm'],
  memberEpoch: [0, 0, -1, 2],
  generationIdOrMemberEpoch: [-1],
  sessionTimeoutMs: [100, 10_000],
  rebalanceTimeoutMs: [100],
  protocolType: ['consumer'],
  serverAssignor: [null],
  topicPartitions: [[]],
  resourcePatternType: [3, 4],
  resourceTypeFilter: [1, 2],
  patternTypeFilter: [1, 2, 3],
  principal: ['User:other'],
  host: ['*', '10.0.0.0/8', '::1'],
  operation: [1, 2, 3],
  permissionType: [1, 2, 3],
  limit: [1, 50],
  nameContains: ['', 'a'],
};

const BITS = { int8: 8, int16: 16, uint16: 16, int32: 32, int64: 54, float64: 54 };
const REPEATS = 60;

export class HostileValues {
  /** Of the whole request, so that repeats within repeats stay small. */
  private mayRepeat = true;
  private readonly odds: number;

  constructor(
    private readonly random: Random,
    private readonly version: number,
    private readonly image: Image,
    private readonly wallMs: number,
  ) {
    this.odds = pick(random, [3, 8, 25]);
  }

  struct(fields: Fields): Record<string, unknown> {
    const entries = Object.entries(fields).map(([name, { spec }]) => {
      const isSettingName = name === 'name' && 'value' in fields;
      return [name, this.field(spec, isSettingName ? SETTING_NAMES : SENSIBLE[name])];
    });
    return Object.fromEntries(entries);
  }

  private field(spec: FieldSpec, sensible: readonly unknown[] | undefined): unknown {
    const { random } = this;
    if (this.version >= spec.nullableFrom && random.oneIn(this.odds)) return null;
    const isHostile = random.oneIn(this.odds);
    return sensible === undefined || isHostile ? this.value(spec.type, isHostile) : pick(random, sensible);
  }

  private value(type: FieldType, isHostile: boolean): unknown {
    const { random } = this;
    switch (type.kind) {
      case 'bool':
        return random.oneIn(2);
      case 'id64':
        return pick(random, isHostile ? [-(2n ** 63n), 2n ** 63n - 1n] : [-1n, 0n]);
      case 'uuid': {
        const known = TARGET_TOPICS.map((name) => this.image.topicNamed(name)?.id ?? ZERO_UUID);
        return isHostile ? random.bytes(16).toString('base64url') : pick(random, [...known, ZERO_UUID]);
      }
      case 'string':
        return pick(random, isHostile ? HOSTILE_TEXTS : TARGET_TOPICS);
      case 'bytes':
      case 'records':
        return isHostile
          ? pick(random, [mutate, overwriteUnderBatchCrcs])(random, this.batch())
          : this.batch();
      case 'array':
        return this.array(type.element, isHostile);
      case 'struct':
        return this.struct(type.fields);
      default: {
        const limit = 2 ** (BITS[type.kind] - 1) - 1;
        const edges = type.kind === 'uint16' ? [0xffff] : [-limit, -2, -1, 3, 100, limit - 1, limit];
        return pick(random, isHostile ? edges : [0, 0, 1]);
      }
    }
  }

  private array(element: FieldType, isHostile: boolean): unknown[] {
    const draw = () => this.value(element, this.random.oneIn(this.odds));
    if (!isHostile) return Array.from({ length: pick(this.random, [1, 1, 2]) }, draw);
    if (!this.mayRepeat || this.random.oneIn(3)) return [];
    this.mayRepeat = false;
    return Array(REPEATS).fill(draw());
  }

  private batch(): Buffer {
    const { random } = this;
    const times = random.oneIn(this.odds) ? [-1, 0, -(2 ** 40), 2 ** 52] : [this.wallMs];
    const records = Array.from({ length: 1 + random.below(3) }, () => ({
      key: random.oneIn(4) ? null : random.bytes(2),
      value: Buffer.alloc(random.below(300)),
      timestamp: pick(random, times),
    }));
    const producer = {
      producerId: pick(random, [-1n, -1n, -2n, 0n, 2n ** 63n - 1n]),
      producerEpoch: pick(random, [0, 0, -1, 0x7fff]),
      baseSequence: pick(random, [0, 0, 1, -1, 2 ** 31 - 1]),
      isTransactional: random.oneIn(4),
    };
    return buildBatch(records, { codec: pick(random, CODECS), ...producer });
  }
}
