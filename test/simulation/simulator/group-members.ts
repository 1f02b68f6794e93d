import { ClientError, type ClientEvent, type ConsumedRecord, Consumer } from '@lograft/client';
import { sleep } from '@lograft/host';
import { ConsumerGroupHeartbeat, errorName, OffsetCommit } from '@lograft/protocol';
import { coordinatorOf, fetchOffsets } from './group-outsiders.ts';
import { GROUP_ID, type GroupPlan } from './group-plan.ts';
import type { PartitionRecord } from './partition-record.ts';
import type { Actor } from './workload.ts';

/** One process's time as a member. */
export interface Life {
  readonly ended: Promise<void>;
  leave(): void;
  /** The names of the partitions that it takes for its own. */
  owned(): string[];
}

class HandlerError extends Error {}

/** Our own client, in one of its three loops, with a handler that is now and then slow, stuck or failing. */
export function consumeInGroup(actor: Actor, plan: GroupPlan, seat: string): Life {
  const { dice, workload, host } = actor;
  const { observer } = workload;
  const leaving = new AbortController();
  const autoCommit = !dice.oneIn(4);
  const publish = (event: ClientEvent) => observer.tell('onMemberEvent', event);
  const consumer = new Consumer(
    { ...host, publish },
    {
      ...actor.clientOptions,
      groupId: GROUP_ID,
      topics: plan.topics,
      autoOffsetReset: 'earliest',
      assignors: [plan.assignor],
      groupInstanceId: plan.isStatic ? seat : undefined,
      sessionTimeoutMs: plan.sessionTimeoutMs,
      maxPollIntervalMs: plan.maxPollIntervalMs,
      autoCommit,
      autoCommitIntervalMs: dice.pick([100, 400]),
      maxPartitionFetchBytes: dice.pick([500, 1e6]),
      signal: leaving.signal,
    },
  );
  const handle = async (records: readonly ConsumedRecord[]) => {
    const handlings = records.map(({ topic, partition, offset }) => ({
      partition: `${topic}-${partition}`,
      offset,
    }));
    if (dice.oneIn(10)) await actor.pause(50);
    if (!workload.isOver && dice.oneIn(150)) await sleep(host.clock, plan.maxPollIntervalMs + 600);
    if (!workload.isOver && dice.oneIn(150)) throw new HandlerError();
    for (const handling of handlings) observer.tell('onHandled', handling);
    if (!autoCommit) await consumer.commit(records);
  };
  const loops = [
    () => consumer.run((record) => handle([record]), { concurrency: 2 }),
    async () => {
      for await (const record of consumer) await handle([record]);
    },
    async () => {
      for await (const { records } of consumer.batches({ maxRecords: 5 })) await handle(records);
    },
  ];
  const ended = dice
    .pick(loops)()
    .catch((error: unknown) => {
      if (!(error instanceof HandlerError || isExcused(error))) throw error;
    });
  const owned = () => consumer.assignment().map(({ topic, partition }) => `${topic}-${partition}`);
  return { ended, owned, leave: () => leaving.abort() };
}

/** A late commit, a last commit that found no coordinator, or a JoinGroup of a predecessor that arrived late. */
function isExcused(error: unknown): boolean {
  if (!(error instanceof ClientError)) return false;
  return (
    ['PARTITION_NOT_ASSIGNED', 'FENCED_INSTANCE_ID'].includes(error.code) ||
    error.message.startsWith('Could not commit')
  );
}

/** The least that a member of the newer protocol (KIP-848) does. Our client does not speak it. */
export function consumeInNewerGroup(actor: Actor, plan: GroupPlan): Life {
  const { raw, workload } = actor;
  const memberId = actor.name;
  /** By partition, the next offset to read, once the committed one is known. */
  const positions = new Map<PartitionRecord, number | undefined>();
  const committed = new Map<PartitionRecord, number>();
  let memberEpoch = 0;
  let isLeaving = false;

  const beat = (epoch: number) => {
    const topicIds = new Set(Array.from(positions.keys(), ({ state }) => state.topicId));
    const topicPartitions = Array.from(topicIds, (topicId) => ({
      topicId,
      partitions: [...positions.keys()].flatMap(({ state }) =>
        state.topicId === topicId ? state.index : [],
      ),
    }));
    const subscription = { subscribedTopicNames: plan.topics, rebalanceTimeoutMs: plan.maxPollIntervalMs };
    const request = { groupId: GROUP_ID, memberId, memberEpoch: epoch, topicPartitions, ...subscription };
    return raw.ask(coordinatorOf(actor), ConsumerGroupHeartbeat, 1, request, plan.sessionTimeoutMs / 2);
  };

  const reconcile = async () => {
    const answer = await beat(memberEpoch);
    const error = answer && errorName(answer.errorCode);
    if (error === 'FENCED_MEMBER_EPOCH' || error === 'UNKNOWN_MEMBER_ID' || error === 'GROUP_ID_NOT_FOUND') {
      memberEpoch = 0;
      positions.clear();
    }
    if (error !== 'NONE') return;
    memberEpoch = answer!.memberEpoch;
    const topics = answer!.assignment?.topicPartitions;
    for (const partition of topics === undefined ? [] : workload.partitions) {
      const { topicId, index } = partition.state;
      const isAssigned = topics!.some((each) => each.topicId === topicId && each.partitions.includes(index));
      if (isAssigned) positions.set(partition, positions.get(partition));
      else positions.delete(partition);
    }
  };

  const consume = async (partition: PartitionRecord) => {
    const { name, topic, state } = partition;
    const offset = positions.get(partition) ?? (await fetchOffsets(actor, [partition]))?.[0];
    if (offset === undefined) return;
    const options = { partition: state.index, offset: Math.max(0, offset) };
    const { records, nextOffset } = await raw.fetch(actor.leaderOf(partition), topic, options);
    for (const record of records)
      workload.observer.tell('onHandled', { partition: name, offset: record.offset });
    if (positions.get(partition) === undefined) committed.set(partition, offset);
    positions.set(partition, nextOffset);
    if (committed.get(partition) === nextOffset) return;
    const partitions = [{ partitionIndex: state.index, committedOffset: nextOffset, committedMetadata: '' }];
    const request = {
      groupId: GROUP_ID,
      memberId,
      generationIdOrMemberEpoch: memberEpoch,
      topics: [{ name: topic, partitions }],
    };
    const answer = await raw.ask(coordinatorOf(actor), OffsetCommit, 9, request, plan.sessionTimeoutMs / 2);
    if (answer?.topics[0]?.partitions[0]?.errorCode === 0) committed.set(partition, nextOffset);
  };

  const live = async () => {
    while (!isLeaving) {
      await reconcile();
      if (positions.size > 0) await consume(actor.dice.pick([...positions.keys()]));
      await actor.pause(plan.sessionTimeoutMs / 3);
    }
    positions.clear();
    await beat(-1);
  };
  return {
    ended: live(),
    owned: () => Array.from(positions.keys(), ({ name }) => name),
    leave: () => (isLeaving = true),
  };
}
