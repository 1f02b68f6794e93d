// The members that the scripts of the newer group protocol play.
import {
  ConsumerAssignment,
  ConsumerGroupDescribe,
  ConsumerGroupHeartbeat,
  ConsumerSubscription,
  Heartbeat,
  JoinGroup,
  OffsetCommit,
  OffsetFetch,
  type RequestInput,
  type ResponseOf,
  SyncGroup,
} from '@lograft/protocol';
import { waitFor } from '../support/index.ts';
import type { Probe } from './harness.ts';

export type Beat = Partial<RequestInput<typeof ConsumerGroupHeartbeat>>;
export type Reply = ResponseOf<typeof ConsumerGroupHeartbeat>;
type Options = Parameters<typeof Probe.prototype.call<typeof ConsumerGroupHeartbeat>>[3];

/** A group with one topic of four partitions. */
export class Scene {
  private constructor(
    readonly probe: Probe,
    readonly groupId: string,
    readonly topic: string,
  ) {}

  static async of(probe: Probe, suffix: string | number = 'g'): Promise<Scene> {
    return new Scene(probe, await probe.group(suffix), await probe.topicForGroups(suffix, { partitions: 4 }));
  }

  describe(version = 1) {
    // Ids are numbered as they are met, so they must be met in the same order.
    const mask = ({ groups }: ResponseOf<typeof ConsumerGroupDescribe>) => {
      for (const { assignment } of groups.flatMap(({ members }) => members))
        assignment.topicPartitions.sort((a, b) => a.topicName.localeCompare(b.topicName));
    };
    return this.probe.call(ConsumerGroupDescribe, version, { groupIds: [this.groupId] }, { mask });
  }

  commit(memberId: string, epoch: number, version = 9) {
    const partitions = [0, 3].map((partitionIndex) => ({
      partitionIndex,
      committedOffset: 7,
      committedMetadata: '',
    }));
    const topics = [{ name: this.topic, partitions }];
    const body = { groupId: this.groupId, memberId, generationIdOrMemberEpoch: epoch, topics };
    return this.probe.call(OffsetCommit, version, body, { about: `in epoch ${epoch}` });
  }

  fetch(memberId: string | null, memberEpoch: number) {
    const groups = [{ groupId: this.groupId, memberId, memberEpoch, topics: null }];
    return this.probe.call(OffsetFetch, 9, { groups }, { about: `in epoch ${memberEpoch}` });
  }
}

/** It asks for `range`, which leaves a broker no choice. Its id sorts after any that a broker makes up. */
export class Member {
  id: string;
  epoch = 0;
  owned: NonNullable<Reply['assignment']>['topicPartitions'] = [];

  constructor(
    private readonly scene: Scene,
    name: string,
    private readonly instanceId: string | null = null,
    private readonly version = 1,
  ) {
    this.id = name && `~${name}`;
  }

  join(fields: Beat = {}, options: Options = {}): Promise<Reply> {
    const subscription = { subscribedTopicNames: [this.scene.topic], serverAssignor: 'range' };
    return this.beat(
      { memberEpoch: 0, topicPartitions: [], rebalanceTimeoutMs: 60_000, ...subscription, ...fields },
      options,
    );
  }

  async beat(fields: Beat = {}, options: Options = {}): Promise<Reply> {
    const about = JSON.stringify(fields, (key, value: unknown) => (key === 'topicId' ? undefined : value));
    const body = this.body(fields);
    return this.take(
      await this.scene.probe.call(ConsumerGroupHeartbeat, this.version, body, { about, ...options }),
    );
  }

  /** Beats, unrecorded, until it owns `count` partitions and has said so. */
  async awaitPartitions(count: number, fields: Beat = {}): Promise<void> {
    const { probe } = this.scene;
    const beat = async (more: Beat = {}) =>
      this.take(await probe.unrecorded(ConsumerGroupHeartbeat, 1, this.body(more)));
    await beat(fields);
    await waitFor(`${count} partitions`, beat, {
      until: () => this.owned.flatMap((each) => each.partitions).length === count,
    });
    await beat();
  }

  private body(fields: Beat) {
    const { id: memberId, epoch: memberEpoch, instanceId, owned: topicPartitions } = this;
    return { groupId: this.scene.groupId, memberId, memberEpoch, instanceId, topicPartitions, ...fields };
  }

  private take(reply: Reply): Reply {
    if (reply.errorCode !== 0) return reply;
    this.id = reply.memberId ?? this.id;
    this.epoch = reply.memberEpoch;
    this.owned = reply.assignment?.topicPartitions ?? this.owned;
    return reply;
  }
}

export class ClassicMember {
  id = '';
  generationId = -1;
  private owned: number[] = [];

  constructor(
    private readonly scene: Scene,
    private readonly groupInstanceId: string | null = null,
  ) {}

  async join(fields: Partial<RequestInput<typeof JoinGroup>> = {}, version = 9): Promise<void> {
    const { probe, topic } = this.scene;
    const metadata = ConsumerSubscription.encode({
      topics: [topic],
      ownedPartitions: [{ topic, partitions: this.owned }],
    });
    const reply = await probe.call(JoinGroup, version, {
      ...this.sender(),
      sessionTimeoutMs: 60_000,
      rebalanceTimeoutMs: 60_000,
      protocolType: 'consumer',
      protocols: [{ name: 'range', metadata }],
      ...fields,
    });
    if (reply.errorCode === 0) this.generationId = reply.generationId;
    this.id = reply.memberId || this.id;
  }

  /** As the leader of a classic group, it gives itself `partitions`. */
  async sync(partitions?: number[], fields: Partial<RequestInput<typeof SyncGroup>> = {}, userData = '') {
    const { probe, topic } = this.scene;
    const assignment =
      partitions &&
      ConsumerAssignment.encode({
        assignedPartitions: [{ topic, partitions }],
        userData: Buffer.from(userData),
      });
    const assignments = assignment ? [{ memberId: this.id, assignment }] : [];
    const body = {
      ...this.sender(),
      protocolType: 'consumer',
      protocolName: 'range',
      assignments,
      ...fields,
    };
    const reply = await probe.call(SyncGroup, 5, body);
    if (reply.errorCode === 0)
      this.owned = ConsumerAssignment.decode(reply.assignment).assignedPartitions[0]?.partitions ?? [];
  }

  async rejoin(): Promise<void> {
    await this.beat();
    await this.join();
    await this.sync();
  }

  beat(fields: Partial<RequestInput<typeof Heartbeat>> = {}) {
    return this.scene.probe.call(Heartbeat, 4, { ...this.sender(), ...fields });
  }

  private sender() {
    const { id: memberId, generationId, groupInstanceId } = this;
    return { groupId: this.scene.groupId, memberId, generationId, groupInstanceId };
  }
}
