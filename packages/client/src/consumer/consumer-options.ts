import * as z from 'zod/mini';
import { invalidArgument } from '../client-error.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import {
  callback,
  checkOptions,
  choice,
  either,
  flag,
  listOf,
  required,
  rule,
  type Rules,
  text,
  wholeNumber,
  withMethod,
} from '../option-rules.ts';
import { clientRules, type ClientSettings, clientSettings } from '../options.ts';
import type { AnyBatch, AnyRecord, Position } from './backlog.ts';
import type { Start } from './cursor.ts';
import type { BatchOptions, ConsumerOptions, FetchOptions, PartitionPosition, RunOptions } from './types.ts';

const MIB = 1024 * 1024;
/** Keeps an answer well below the largest frame that a connection takes. */
const MAX_FETCH_BYTES = 128 * MIB;

type Options = ConsumerOptions<unknown, unknown>;
type Defaults = { readonly [Name in keyof typeof DEFAULTS]: NonNullable<Options[Name]> };
export type ConsumerSettings = Omit<Options, keyof Defaults | keyof ClientSettings> &
  Defaults &
  ClientSettings;

const DEFAULTS = {
  autoOffsetReset: 'latest',
  isolationLevel: 'read_uncommitted',
  autoCommit: true,
  autoCommitIntervalMs: 5000,
  // Java's, so that a group can hold members of both that set nothing.
  assignors: ['range', 'cooperative-sticky'],
  sessionTimeoutMs: 45_000,
  heartbeatIntervalMs: 1000,
  maxPollIntervalMs: 300_000,
  fetchMaxWaitMs: 500,
  fetchMinBytes: 1,
  fetchMaxBytes: 8 * MIB,
  maxPartitionFetchBytes: MIB,
  prefetchBytes: 8 * MIB,
  metadataMaxAgeMs: 30_000,
} as const satisfies Partial<Options>;

const FOR_GROUPS = ['autoCommit', 'autoCommitIntervalMs'] as const;
const FOR_MEMBERS = [
  'assignors',
  'groupInstanceId',
  'sessionTimeoutMs',
  'heartbeatIntervalMs',
  'maxPollIntervalMs',
] as const;

const anObject = rule('an object', z.object({}));
const anOffset = wholeNumber(0, Number.MAX_SAFE_INTEGER);
const placeRules: Rules<TopicPartition> = { topic: required(text), partition: required(wholeNumber(0)) };

const consumerRules: Rules<Options> = {
  ...clientRules,
  groupId: text,
  topics: either(listOf(text), rule('a RegExp', z.instanceof(RegExp))),
  partitions: listOf(anObject),
  autoOffsetReset: choice('earliest', 'latest', 'none'),
  isolationLevel: choice('read_uncommitted', 'read_committed'),
  autoCommit: flag,
  autoCommitIntervalMs: wholeNumber(1),
  assignors: listOf(choice('range', 'roundrobin', 'cooperative-sticky')),
  groupInstanceId: text,
  sessionTimeoutMs: wholeNumber(2),
  heartbeatIntervalMs: wholeNumber(1),
  maxPollIntervalMs: wholeNumber(1),
  fetchMaxWaitMs: wholeNumber(1),
  fetchMinBytes: wholeNumber(1),
  fetchMaxBytes: wholeNumber(1, MAX_FETCH_BYTES),
  maxPartitionFetchBytes: wholeNumber(1, MAX_FETCH_BYTES),
  prefetchBytes: wholeNumber(1),
  keyDeserializer: withMethod('deserialize'),
  valueDeserializer: withMethod('deserialize'),
  onAssigned: callback,
  onRevoked: callback,
  onLost: callback,
  signal: { ...withMethod('addEventListener'), expected: 'an AbortSignal' },
};

export const batchRules: Rules<BatchOptions> = { maxRecords: wholeNumber(1), includeEmpty: flag };
export const runRules: Rules<RunOptions> = { concurrency: wholeNumber(1, 10_000) };
export const fetchRules: Rules<FetchOptions> = {
  ...placeRules,
  offset: required(anOffset),
  maxBytes: wholeNumber(1, MAX_FETCH_BYTES),
};

export function consumerSettings(options: Options): ConsumerSettings {
  checkOptions('Consumer', options, consumerRules);
  checkSource(options);
  const { sessionTimeoutMs = DEFAULTS.sessionTimeoutMs } = options;
  const { heartbeatIntervalMs = Math.min(DEFAULTS.heartbeatIntervalMs, Math.ceil(sessionTimeoutMs / 3)) } =
    options;
  if (heartbeatIntervalMs >= sessionTimeoutMs) {
    throw invalidArgument(`heartbeatIntervalMs must be less than sessionTimeoutMs, ${sessionTimeoutMs}.`);
  }
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const merged = { ...options, ...DEFAULTS, ...given, heartbeatIntervalMs } as Options & Defaults;
  return { ...merged, ...clientSettings(merged) };
}

/** Undefined if the position names only a partition. `subject` is for the error. */
export function startOf(subject: string, position: PartitionPosition): Start | undefined {
  const offsetRule = either(anOffset, choice('earliest', 'latest'));
  checkOptions(subject, position, { ...placeRules, offset: offsetRule, timestamp: anOffset });
  const { offset, timestamp } = position;
  if (timestamp === undefined) return typeof offset === 'number' ? { offset, leaderEpoch: -1 } : offset;
  if (offset === undefined) return { timestamp };
  throw invalidArgument(`${subject} takes an offset or a timestamp, not both.`);
}

/** Other properties are allowed, so that a record or a batch can stand for its partition. */
export function checkPartitions(method: string, partitions: readonly TopicPartition[]): void {
  const isPlace = (each: TopicPartition | null): boolean =>
    typeof each?.topic === 'string' && Number.isInteger(each.partition);
  if (Array.isArray(partitions) && partitions.every(isPlace)) return;
  throw invalidArgument(`${method} takes a list, each with a topic and a partition.`);
}

/** Where reading goes on after each of these records and batches. */
export function positionsAfter(consumed: readonly (AnyRecord | AnyBatch)[]): (TopicPartition & Position)[] {
  return consumed.map((each) => {
    const { topic, partition, offset, nextOffset, leaderEpoch, records } = { ...each } as Partial<
      AnyRecord & AnyBatch
    >;
    const next = records === undefined ? (offset ?? NaN) + 1 : nextOffset;
    if (typeof topic !== 'string' || typeof partition !== 'number' || !anOffset.accepts(next)) {
      throw invalidArgument(
        'commit takes a record or a batch that the consumer has given, or a list of them.',
      );
    }
    const last = records?.at(-1);
    // The epoch of what filled a gap after the last record is not known.
    const epoch = last !== undefined && last.offset + 1 === next ? last.leaderEpoch : leaderEpoch;
    return { topic, partition, offset: next as number, leaderEpoch: epoch ?? -1 };
  });
}

function checkSource(options: Options): void {
  const { groupId, topics, partitions, autoOffsetReset } = options;
  if (topics !== undefined && partitions !== undefined) {
    throw invalidArgument('A consumer reads either topics or partitions, not both.');
  }
  for (const name of ['topics', 'partitions', 'assignors'] as const) {
    const list = options[name];
    if (Array.isArray(list) && list.length === 0) throw invalidArgument(`${name} must not be empty.`);
  }
  const needless = (name: keyof Options): boolean => options[name] !== undefined;
  const forGroups = groupId === undefined && FOR_GROUPS.find(needless);
  if (forGroups) throw invalidArgument(`${forGroups} needs a groupId.`);
  const forMembers = (groupId === undefined || topics === undefined) && FOR_MEMBERS.find(needless);
  if (forMembers)
    throw invalidArgument(`${forMembers} is for a member of a group: it needs groupId and topics.`);

  const labels = new Set<string>();
  for (const position of partitions ?? []) {
    const start = startOf('A partition', position);
    const label = partitionLabel(position);
    if (labels.has(label)) throw invalidArgument(`partitions lists ${label} twice.`);
    labels.add(label);
    if (start === undefined && groupId === undefined && autoOffsetReset === 'none') {
      throw invalidArgument(`With autoOffsetReset none and no groupId, ${label} needs an offset.`);
    }
  }
}
