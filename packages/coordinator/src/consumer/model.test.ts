// Members that are slow, lose requests and replies, die and return, while topics change and the coordinator keeps
// being replaced by one that loads a partly compacted log.
import { World } from '@lograft/faults';
import type { Random } from '@lograft/host';
import { ConsumerAssignment, ConsumerSubscription, errorName } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { JoinReply, SyncReply } from '../group.ts';
import { type Beat, CLIENT, REBALANCE_MS, Rig, SESSION_MS } from './rig.fixture.ts';

const SEEDS = process.env.LOGRAFT_TEST_FULL ? 2000 : 15;
const TOPICS = ['a1', 'a2', 'b1'];
const PATTERNS = ['', '', 'a.', '.1'];

interface Process {
  id: string;
  readonly instanceId: string | null;
  readonly isClassic: boolean;
  names: string[];
  pattern: string;
  epoch: number;
  /** As `topicId partition`: what it consumes, and what it was last told to. */
  owned: string[];
  told: string[];
  isInDoubt: boolean;
  mustJoin: boolean;
}

class Model {
  readonly rig: Rig;
  readonly processes = new Set<Process>();
  private readonly random: Random;
  private births = 0;
  private lossPercent = 15;

  constructor(seed: number) {
    this.random = new World(seed).random;
    const assignors = this.pick([['uniform'], ['range']]);
    this.rig = new Rig({ assignors, assignmentIntervalMs: this.pick([0, 1000]), migrationPolicy: 'upgrade' });
    for (const name of TOPICS) this.rig.topic(name, 1 + this.random.below(6));
  }

  step(): void {
    const process = this.pick([...this.processes]) as Process | undefined;
    const dice = this.random.below(100);
    if (process === undefined || (dice < 6 && this.processes.size < 6)) this.spawn();
    else if (dice < 55) this.talk(process);
    else if (dice < 78) process.owned = process.told;
    else if (dice < 81) Object.assign(process, this.subscription(process.isClassic), { isInDoubt: true });
    else if (dice < 84) this.stop(process);
    else if (dice < 87) this.changeTopic(this.pick(TOPICS));
    else if (dice < 92) this.failOver();
    else this.rig.pass(this.pick([100, 1000, 5000, 20_000]));
    this.check();
  }

  /** No more faults: the dead time out, and the living are prompt. */
  heal(): void {
    this.lossPercent = 0;
    for (let round = 0; round < SESSION_MS / 5000 + 8; round++) {
      for (const process of this.processes) {
        this.talk(process);
        this.check();
        process.owned = process.told;
      }
      this.rig.pass(5000);
    }
  }

  /** Every partition of every topic that someone subscribes to. */
  wanted(): string[] {
    return [...this.rig.topics.values()]
      .filter(({ name }) => [...this.processes].some((process) => subscribes(process, name)))
      .flatMap(({ id, partitions }) => partitions.map((_, index) => `${id} ${index}`));
  }

  /** A member that the group has removed may still believe otherwise, but its commits are refused. */
  private check(): void {
    const owners = new Map<string, string>();
    for (const { id, epoch, instanceId, owned, told } of this.processes) {
      const judge = this.rig.group.checkCommit({ memberId: id, instanceId, epoch, version: 9 });
      if (typeof judge === 'string') continue;
      for (const partition of owned) {
        const [topicId, index] = partition.split(' ') as [string, string];
        if (!this.rig.topics.has(topicId)) continue;
        if (owners.has(partition))
          throw new Error(`${id} and ${owners.get(partition)} both own ${partition}`);
        if (told.includes(partition) && judge(topicId, Number(index)) !== 'NONE')
          throw new Error(`${id} cannot commit its own ${partition}`);
        owners.set(partition, id);
      }
    }
  }

  private spawn(): void {
    const free = ['x', 'y'].filter((id) => ![...this.processes].some(({ instanceId }) => instanceId === id));
    const instanceId = this.pick([null, null, ...free]);
    const isClassic = this.random.below(4) === 0;
    const id = isClassic ? '' : `m${++this.births}`;
    const fresh = { epoch: 0, owned: [], told: [], isInDoubt: true, mustJoin: true };
    this.processes.add({ id, instanceId, isClassic, ...this.subscription(isClassic), ...fresh });
  }

  private subscription(isClassic: boolean) {
    return {
      names: TOPICS.filter(() => this.random.below(3) > 0),
      pattern: isClassic ? '' : this.pick(PATTERNS),
    };
  }

  private stop(process: Process): void {
    const { id: memberId, instanceId } = process;
    this.processes.delete(process);
    if (this.random.below(2) === 0) return;
    if (process.isClassic) this.rig.group.classic!.leave([{ memberId, instanceId, reason: null }]);
    else this.rig.send({ memberId, instanceId, memberEpoch: instanceId === null ? -1 : -2 });
  }

  private changeTopic(name: string): void {
    if (this.random.below(2) === 0) this.rig.deleteTopic(name);
    if (this.random.below(4) > 0)
      this.rig.topic(name, (this.rig.topicNamed(name)?.partitions.length ?? 2) + 1);
  }

  private failOver(): void {
    const before = this.snapshot();
    const percent = this.pick([0, 50, 100]);
    this.rig.compact(() => this.random.below(100) < percent);
    this.rig.reload();
    expect(this.snapshot()).toEqual(before);
  }

  private snapshot() {
    const { group } = this.rig;
    const described = group.describe();
    return {
      ...described,
      members: described.members.toSorted((a, b) => a.memberId.localeCompare(b.memberId)),
      subscribed: TOPICS.filter((name) => group.isSubscribedTo(name)),
      keys: new Set(group.tombstones().map((record) => record.type.encode(record).key.toString('latin1'))),
    };
  }

  private talk(process: Process): void {
    if (process.isClassic) return this.talkClassic(process);
    // A member reports what it owns only once it has taken up what it was given.
    process.owned = [...new Set([...process.owned, ...process.told])];
    const everything: Beat = {
      rebalanceTimeoutMs: REBALANCE_MS,
      subscribedTopicNames: process.names,
      subscribedTopicRegex: process.pattern,
    };
    const reply = this.rig.send({
      memberId: process.id,
      memberEpoch: process.epoch,
      instanceId: process.instanceId,
      topicPartitions: process.isInDoubt || !this.isLost() ? listed(process.owned) : null,
      ...(process.isInDoubt ? everything : {}),
    });
    process.isInDoubt = this.isLost();
    if (process.isInDoubt) return;
    if ('ok' in reply) {
      expect(['UNKNOWN_MEMBER_ID', 'FENCED_MEMBER_EPOCH', 'UNRELEASED_INSTANCE_ID']).toContain(reply.error);
      return void Object.assign(process, { epoch: 0, owned: [], told: [], isInDoubt: true });
    }
    process.epoch = reply.memberEpoch;
    process.told = reply.assignment === null ? process.told : flattened(reply.assignment.topicPartitions);
  }

  /** A cooperative member: it revokes before it joins again, and keeps the rest. */
  private talkClassic(process: Process): void {
    const classic = this.rig.group.classic!;
    const from = () => ({ groupId: 'g', memberId: process.id, groupInstanceId: process.instanceId });
    if (!process.mustJoin && !process.isInDoubt) {
      const error = classic.heartbeat({ ...from(), generationId: process.epoch });
      return this.obey(process, error);
    }
    // A member that was removed learns of it by a heartbeat or by its own clock, before it joins again.
    if (!this.rig.group.hasMember(process.id)) this.obey(process, 'UNKNOWN_MEMBER_ID');
    process.owned = process.told;
    const ownedPartitions = listed(process.owned).map(({ topicId, partitions }) => ({
      topic: this.rig.topics.get(topicId)?.name ?? 'gone',
      partitions,
    }));
    const protocols = [
      { name: 'sticky', metadata: ConsumerSubscription.encode({ topics: process.names, ownedPartitions }) },
    ];
    const timeouts = { sessionTimeoutMs: SESSION_MS, rebalanceTimeoutMs: REBALANCE_MS };
    let joined!: JoinReply;
    const join = { ...from(), ...timeouts, protocolType: 'consumer', protocols, reason: null };
    classic.join(join, { ...CLIENT, version: 3 }, (reply) => (joined = reply));
    expect(joined.errorCode).toBe(0);
    if (this.isLost()) return;
    Object.assign(process, {
      id: joined.memberId,
      epoch: joined.generationId,
      isInDoubt: false,
      mustJoin: true,
    });
    let synced!: SyncReply;
    const sync = {
      ...from(),
      generationId: process.epoch,
      protocolType: null,
      protocolName: null,
      assignments: [],
    };
    classic.sync(sync, (reply) => (synced = reply));
    if (this.isLost()) return;
    this.obey(process, errorName(synced.errorCode));
    if (synced.errorCode !== 0) return;
    const { assignedPartitions } = ConsumerAssignment.decode(synced.assignment);
    process.told = flattened(
      assignedPartitions.map(({ topic, partitions }) => ({
        topicId: this.rig.topicNamed(topic)!.id,
        partitions,
      })),
    );
  }

  private obey(process: Process, error: string): void {
    expect(['NONE', 'REBALANCE_IN_PROGRESS', 'UNKNOWN_MEMBER_ID']).toContain(error);
    process.mustJoin = error !== 'NONE';
    if (error === 'UNKNOWN_MEMBER_ID') Object.assign(process, { id: '', owned: [], told: [] });
  }

  private isLost(): boolean {
    return this.random.below(100) < this.lossPercent;
  }

  private pick<Item>(items: readonly Item[]): Item {
    return items[this.random.below(Math.max(1, items.length))]!;
  }
}

function subscribes({ names, pattern }: Process, topic: string): boolean {
  return names.includes(topic) || new RegExp(`^${pattern}$`).test(topic);
}

function flattened(topics: readonly { topicId: string; partitions: number[] }[]): string[] {
  return topics.flatMap(({ topicId, partitions }) => partitions.map((index) => `${topicId} ${index}`));
}

function listed(partitions: string[]) {
  return partitions.map((each) => ({ topicId: each.slice(0, 22), partitions: [Number(each.slice(23))] }));
}

test.for(Array.from({ length: SEEDS }, (_, seed) => seed))(
  'no partition has two owners, and each has one in the end: seed %i',
  (seed) => {
    const model = new Model(seed);
    for (let step = 0; step < 400; step++) model.step();
    model.heal();
    const { rig, processes } = model;
    expect(rig.group.state).toBe(processes.size > 0 ? 'Stable' : 'Empty');
    expect([...processes].flatMap(({ owned }) => owned).sort()).toEqual(model.wanted().sort());
    for (const process of processes) {
      const names = process.owned.map((each) => rig.topics.get(each.slice(0, 22))!.name);
      expect(names.filter((name) => !subscribes(process, name))).toEqual([]);
    }

    rig.pass(SESSION_MS);
    rig.log.push(...rig.group.tombstones().map((record) => record.type.encode(record)));
    rig.compact();
    expect(rig.log).toEqual([]);
  },
);
