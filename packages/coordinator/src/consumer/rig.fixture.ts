// One consumer group with its surroundings in memory: a log that can be compacted and loaded again, topics, and time.
import type { Random } from '@lograft/host';
import type { TopicState } from '@lograft/metadata';
import { ConsumerGroupHeartbeat, type Refusal } from '@lograft/protocol';
import { ClassicGroupRecord, type ClassicGroupValue } from '../classic/records.ts';
import type { GroupSettings } from '../group-settings.ts';
import type { ConsumerProtocolGroup, GroupContext, HeartbeatRequest, RebalanceCause } from '../group.ts';
import type { EncodedRecord, StateRecord } from '../runtime/record-type.ts';
import { consumerGroupKind } from './index.ts';

export const SESSION_MS = 45_000;
export const REBALANCE_MS = 30_000;
export const CLIENT = { clientId: 'app', clientHost: '/127.0.0.1', version: 1 };

export type Beat = Partial<HeartbeatRequest>;
export type Answer = ReturnType<typeof ConsumerGroupHeartbeat.response.decode>;

export class Rig {
  log: EncodedRecord[] = [];
  group: ConsumerProtocolGroup;
  /** What the group has turned into. */
  downgraded: ClassicGroupValue | undefined;
  /** Causes and ends of rebalances, as short lines. */
  readonly history: string[] = [];
  readonly settings: GroupSettings;
  readonly topics = new Map<string, TopicState>();
  private timers = new Set<{ dueMs: number; fire: () => void }>();
  private nowMs = 1_000_000;
  private ids = 0;
  private isRebalancing = false;

  constructor(consumer: Partial<GroupSettings['consumer']> = {}) {
    this.settings = {
      classic: { maxSize: 1000 },
      consumer: {
        sessionTimeoutMs: SESSION_MS,
        heartbeatIntervalMs: 5000,
        assignmentIntervalMs: 0,
        maxSize: 1000,
        assignors: ['uniform', 'range'],
        migrationPolicy: 'bidirectional',
        ...consumer,
      },
    } as GroupSettings;
    this.group = this.replay([]);
    this.group.activate();
  }

  /** Creates or grows a topic, and returns its id. */
  topic(name: string, partitionCount: number): string {
    const id = this.topicNamed(name)?.id ?? this.nextBytes(16).toString('base64url');
    this.topics.set(id, {
      id,
      name,
      partitions: Array.from({ length: partitionCount }),
    } as unknown as TopicState);
    this.group.topicsChanged();
    return id;
  }

  deleteTopic(name: string): void {
    this.topics.delete(this.topicNamed(name)?.id ?? '');
    this.group.topicsChanged();
  }

  topicNamed(name: string): TopicState | undefined {
    for (const topic of this.topics.values()) if (topic.name === name) return topic;
    return undefined;
  }

  /** The request and the reply both go through their codecs. A refusal must leave the log as it was. */
  send(beat: Beat, version = 1): Answer | Refusal {
    const { request: requests, response: responses } = ConsumerGroupHeartbeat;
    const fields = { groupId: 'g', memberId: '', memberEpoch: 0, ...beat };
    const request = requests.decode(requests.encode(fields, version), version);
    const client = { ...CLIENT, version };
    const logged = this.log.length;
    const outcome =
      consumerGroupKind.checkHeartbeat(request, client, this.settings) ??
      this.group.heartbeat(request, client);
    if (!('ok' in outcome)) return responses.decode(responses.encode(outcome, version), version);
    if (this.log.length !== logged) throw new Error(`${outcome.error} changed the group`);
    return outcome;
  }

  pass(durationMs: number): void {
    const endMs = this.nowMs + durationMs;
    for (;;) {
      const [next] = [...this.timers].filter(({ dueMs }) => dueMs <= endMs).sort((a, b) => a.dueMs - b.dueMs);
      this.nowMs = next?.dueMs ?? endMs;
      if (next === undefined) return;
      this.timers.delete(next);
      next.fire();
    }
  }

  /** Drops the superseded records that `drops` picks, and the tombstones that it picks and that hide nothing. */
  compact(drops: () => boolean = () => true): void {
    const keys = this.log.map(({ key }) => key.toString('latin1'));
    const newest = new Map(keys.map((key, at) => [key, at]));
    const kept = new Set<string>();
    this.log = this.log.filter(({ value }, at) => {
      const key = keys[at]!;
      if ((newest.get(key) !== at || (value === null && !kept.has(key))) && drops()) return false;
      kept.add(key);
      return true;
    });
  }

  /** As when another broker becomes the coordinator. */
  reload(): void {
    this.timers = new Set();
    this.group = this.replay(this.log);
    this.group.activate();
  }

  private replay(log: readonly EncodedRecord[]): ConsumerProtocolGroup {
    const group = consumerGroupKind.create(this.context((record) => group.replay(record)));
    for (const record of log) {
      const type = consumerGroupKind.recordTypes.find(({ id }) => id === record.key.readInt16BE());
      if (type !== undefined) group.replay(type.decode(record));
    }
    return group;
  }

  private context(replay: (record: StateRecord) => void): GroupContext {
    return {
      groupId: 'g',
      settings: this.settings,
      image: { topics: this.topics, topicNamed: (name) => this.topicNamed(name) },
      random: { bytes: (count) => this.nextBytes(count) } as Random,
      wallMs: () => this.nowMs,
      emit: (record) => {
        if (this.downgraded !== undefined) throw new Error('a group that has ended emitted a record');
        this.log.push(record.type.encode(record));
        if (!ClassicGroupRecord.is(record)) return replay(record);
        this.downgraded = record.value ?? undefined;
        this.timers.clear();
      },
      after: (delayMs, fire) => {
        const timer = { dueMs: this.nowMs + delayMs, fire };
        this.timers.add(timer);
        return { cancel: () => void this.timers.delete(timer) };
      },
      noteCause: ({ kind, member, timeoutMs }: RebalanceCause) => {
        this.isRebalancing = true;
        this.history.push([member?.memberId, kind, timeoutMs].filter((part) => part !== undefined).join(' '));
      },
      noteSettled: (epoch, memberCount) => {
        if (this.isRebalancing) this.history.push(`settled at ${epoch} with ${memberCount}`);
        this.isRebalancing = false;
      },
    };
  }

  private nextBytes(count: number): Buffer {
    const bytes = Buffer.alloc(count);
    bytes.writeUInt32BE(++this.ids);
    return bytes;
  }
}

/** A member that does at once what it is told. Its calls return `epoch: partitions`, or the error's name. */
export class Consumer {
  epoch = 0;
  owned: NonNullable<HeartbeatRequest['topicPartitions']> = [];

  constructor(
    private readonly rig: Rig,
    readonly id: string,
    private readonly fields: Beat = {},
  ) {}

  join(beat: Beat = {}): string {
    [this.epoch, this.owned] = [0, []];
    return this.beat({
      rebalanceTimeoutMs: REBALANCE_MS,
      subscribedTopicNames: ['orders'],
      ...this.fields,
      ...beat,
    });
  }

  beat(beat: Beat = {}): string {
    const { id: memberId, epoch: memberEpoch, owned: topicPartitions } = this;
    const { instanceId = null } = this.fields;
    const reply = this.rig.send({ memberId, memberEpoch, instanceId, topicPartitions, ...beat });
    if ('ok' in reply) return reply.error;
    this.epoch = reply.memberEpoch;
    this.owned = reply.assignment?.topicPartitions ?? this.owned;
    const topics = this.owned.map(
      ({ topicId, partitions }) => ` ${this.rig.topics.get(topicId)?.name ?? '?'} ${partitions.join()}`,
    );
    return `${this.epoch}:${topics.sort().join('')}`;
  }
}
