// Our client as a member, against real coordinators.
import { type ClientEvent, type ConsumedRecord, Consumer, type ConsumerOptions } from '@lograft/client';
import { sleep } from '@lograft/host';
import { expect, test } from 'vitest';
import { type Cluster, scenario } from '../cluster.ts';

const settings = {
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 100,
  'offsets.topic.num.partitions': 1,
};
const ONE = { brokers: 1, settings };
const THREE = { brokers: 3, controllers: 1, settings };
const groupId = 'billing';

/** It logs its hooks, and each record once that has been handled. */
function member(cluster: Cluster, name: string, options: Partial<ConsumerOptions> = {}) {
  const machine = cluster.world.machine(name);
  const host = machine.start();
  const log: string[] = [];
  const events: ClientEvent[] = [];
  const stopping = new AbortController();
  const note = (what: string) => (places: { partition: number }[]) =>
    log.push(`${what} ${places.map(({ partition }) => partition).join() || 'none'}`);
  const consumer = new Consumer(
    { ...host, publish: (event) => events.push(event) },
    {
      bootstrapServers: cluster.bootstrapServers,
      clientId: name,
      groupId,
      topics: ['orders'],
      autoOffsetReset: 'earliest',
      sessionTimeoutMs: 900,
      autoCommitIntervalMs: 60_000,
      onAssigned: note('assigned'),
      onRevoked: note('revoked'),
      onLost: note('lost'),
      signal: stopping.signal,
      ...options,
    },
  );
  const run = (handler: (record: ConsumedRecord) => unknown = () => {}, concurrency = 1) => {
    const handle = async (record: ConsumedRecord) => {
      await handler(record);
      log.push(String(record.value));
    };
    const running = consumer.run(handle, { concurrency });
    running.catch(() => {});
    return running;
  };
  const logs = (line: string) => cluster.until(() => log.includes(line), 20_000);
  const work = (durationMs: number) => sleep(host.clock, durationMs);
  return { machine, consumer, log, events, run, logs, work, abort: () => stopping.abort() };
}

async function orders(cluster: Cluster, ...partitions: string[][]) {
  await cluster.topic('orders', { partitions: partitions.length });
  for (const [partition, values] of partitions.entries()) {
    if (values.length > 0) await cluster.produce('orders', values, { partition });
  }
}

async function committed(cluster: Cluster) {
  return (await cluster.run(cluster.admin.listGroupOffsets(groupId))).map(({ offset }) => offset);
}

test(
  'a partition is revoked only after the record in hand, and heartbeats go on while that takes many sessions',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'b', 'c']);
    const first = member(cluster, 'z');
    void first.run(({ offset }) => offset === 1 && first.work(4000));
    await first.logs('a');
    const second = member(cluster, 'a');
    void second.run();
    await second.logs('c');
    expect(first.log).toEqual(['assigned 0', 'a', 'b', 'revoked 0', 'assigned none']);
    expect(second.log).toEqual(['assigned 0', 'c']);
  }),
);

test(
  'a cooperative member reads and commits on while the group waits for another',
  scenario(ONE, async (cluster) => {
    await orders(cluster, [], []);
    const options = {
      assignors: ['cooperative-sticky'],
      sessionTimeoutMs: 3000,
      heartbeatIntervalMs: 100,
    } as const;
    const [stayer, victim] = [member(cluster, 'stayer', options), member(cluster, 'victim', options)];
    void stayer.run((record) => stayer.consumer.commit(record));
    void victim.run();
    await cluster.until(() => [stayer, victim].every(({ consumer }) => consumer.assignment().length === 1));
    const [{ partition }] = stayer.consumer.assignment();
    const joinCount = () => stayer.events.filter(({ type }) => type === 'joined').length;
    const before = joinCount();
    victim.machine.pause();
    void member(cluster, 'newcomer', options).run();
    await cluster.advance(500);
    await cluster.produce('orders', 'meanwhile', { partition });
    await stayer.logs('meanwhile');
    expect(joinCount()).toBe(before);
    expect((await cluster.run(cluster.admin.describeGroup(groupId))).state).toBe('PreparingRebalance');
  }),
);

test(
  'a handler slower than maxPollIntervalMs makes the member leave for that reason, and join again afterwards',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'b']);
    const slow = member(cluster, 'slow', { maxPollIntervalMs: 1000 });
    let callCount = 0;
    void slow.run(() => callCount++ === 0 && slow.work(3000), 2);
    await slow.logs('b');
    expect(slow.log).toEqual(['assigned 0', 'lost 0', 'a', 'assigned 0', 'a', 'b']);
    const history = await cluster.run(cluster.admin.describeGroupHistory(groupId));
    expect(JSON.stringify(history)).toContain('maxPollIntervalMs (max.poll.interval.ms), 1000 ms');
  }),
);

test(
  'a member that cannot reach its coordinator stops when its session may be over, and its late commit is refused',
  scenario(ONE, async (cluster) => {
    await orders(cluster, Array.from('abcdefghij'));
    const cutOff = member(cluster, 'cut-off');
    let last: ConsumedRecord | undefined;
    void cutOff.run((record) => ((last = record), cutOff.work(400)));
    await cutOff.logs('a');
    cluster.world.network.isolate('cut-off');
    await cluster.advance(2500);
    expect(cutOff.log.length).toBeLessThanOrEqual(5);
    const heir = member(cluster, 'a');
    void heir.run((record) => heir.consumer.commit(record));
    await heir.logs('j');

    const refused = expect(cutOff.consumer.commit(last)).rejects.toMatchObject({
      code: 'PARTITION_NOT_ASSIGNED',
    });
    cluster.heal();
    await cluster.run(refused);
    expect(cutOff.log.at(-1)).toBe('lost 0');
    expect(await committed(cluster)).toEqual([10]);
  }),
);

test(
  'one failed handler stops the rest after their records, and all but its own record is committed',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'poison', 'b'], ['x', 'y', 'z']);
    const { run, work, log } = member(cluster, 'm');
    const running = run(async ({ partition, value }) => {
      await work(partition === 0 ? 100 : 150);
      if (String(value) === 'poison') throw new Error('poisoned');
    }, 2);
    await expect(cluster.run(running)).rejects.toThrow('poisoned');
    expect(log).toEqual(['assigned 0,1', 'a', 'x', 'y', 'revoked 0,1']);
    expect(await committed(cluster)).toEqual([1, 2]);
  }),
);

test.for([
  ['abort', 2],
  ['close', 1],
] as const)('%s from a handler ends the run, and commits %i records', ([how, count]) =>
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'b', 'c']);
    const { run, abort, consumer, log } = member(cluster, 'm');
    await cluster.run(run(({ offset }) => offset === 1 && (how === 'abort' ? abort() : consumer.close())));
    expect(log).not.toContain('c');
    expect(await committed(cluster)).toEqual([count]);
    expect(await cluster.run(cluster.admin.describeGroup(groupId))).toMatchObject({ state: 'Empty' });
  })(),
);

test(
  'a commit goes back only after a seek, and onRevoked may make the last one',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'b', 'c']);
    const { consumer, run, logs } = member(cluster, 'm', {
      autoCommit: false,
      onRevoked: () => consumer.commit(),
    });
    const records: ConsumedRecord[] = [];
    void run((record) => records.push(record));
    await logs('c');
    await cluster.run(Promise.all([2, 0, 1].map((index) => consumer.commit(records[index]))));
    expect(await committed(cluster)).toEqual([3]);
    consumer.pause();
    consumer.seek({ topic: 'orders', partition: 0, offset: 1 });
    await cluster.run(consumer.close());
    expect(await committed(cluster)).toEqual([1]);
  }),
);

test(
  'committing the record that was in hand during a seek does not hold back the commits of the replay',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'b', 'c']);
    const { consumer, run, abort } = member(cluster, 'm', { autoCommit: false });
    const records: ConsumedRecord[] = [];
    const running = run((record) => {
      if (records.push(record) === 3) consumer.seek(records[0]!);
      if (records.length === 4) abort();
      return consumer.commit(record);
    });
    await cluster.run(running);
    expect(await committed(cluster)).toEqual([1]);
  }),
);

test(
  'the end at which a member starts is committed, so that its successor skips nothing',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['old']);
    const { consumer, run } = member(cluster, 'm', { autoOffsetReset: 'latest' });
    void run();
    await cluster.advance(500);
    await cluster.run(consumer.close());
    expect(await committed(cluster)).toEqual([1]);
  }),
);

test(
  'without an offset or a way to reset, onAssigned may seek, and a hook that throws ends the consumer',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a', 'b']);
    const strict = { autoOffsetReset: 'none' } as const;
    await expect(cluster.run(member(cluster, 'a', strict).run())).rejects.toMatchObject({
      code: 'NO_OFFSET',
    });
    const throwing = member(cluster, 'b', {
      ...strict,
      onAssigned: () => Promise.reject(new Error('no database')),
    });
    await expect(cluster.run(throwing.run())).rejects.toThrow('no database');
    const seeking = member(cluster, 'c', {
      ...strict,
      onAssigned: ([place]) => seeking.consumer.seek({ ...place!, offset: 1 }),
    });
    void seeking.run();
    await seeking.logs('b');
    expect(seeking.log).toEqual(['b']);
  }),
);

test(
  'a member waits for its topic, and lives through its deletion',
  scenario(ONE, async (cluster) => {
    const { run, logs, log } = member(cluster, 'm', { autoOffsetReset: 'latest', metadataMaxAgeMs: 500 });
    void run();
    await cluster.advance(500);
    await orders(cluster, ['first']);
    await logs('first');
    await cluster.run(cluster.admin.deleteTopic('orders'));
    await logs('revoked 0');
    await orders(cluster, ['second']);
    await logs('second');
    expect(log.filter((line) => line !== 'assigned none')).toEqual([
      'assigned 0',
      'first',
      'revoked 0',
      'assigned 0',
      'second',
    ]);
  }),
);

test(
  'a member keeps its partitions and its commits when its coordinator dies',
  scenario(THREE, async (cluster) => {
    await orders(cluster, ['a']);
    const { consumer, run, logs, log } = member(cluster, 'm', { sessionTimeoutMs: 3000 });
    void run((record) => consumer.commit(record));
    await logs('a');
    cluster.leader('__consumer_offsets').kill();
    await cluster.leaderChange('__consumer_offsets');
    await cluster.settle();
    await cluster.produce('orders', 'b');
    await logs('b');
    expect(log).toEqual(['assigned 0', 'a', 'b']);
    expect(await committed(cluster)).toEqual([2]);
  }),
);

test(
  'the committed leader epoch tells the next member that the log was truncated and written again',
  scenario(THREE, async (cluster) => {
    const settings = { 'unclean.leader.election.enable': true };
    const { leader, followers } = await cluster.topic('orders', { replicas: [1, 2], settings });
    await cluster.produce('orders', 'shared');
    await cluster.stop(followers[0]!);
    await cluster.settle();
    await cluster.produce('orders', ['lost 1', 'lost 2']);
    const before = member(cluster, 'before');
    void before.run();
    await before.logs('lost 2');
    await cluster.run(before.consumer.close());
    await cluster.stop(leader);
    await cluster.start(followers[0]!);
    await cluster.settle();
    await cluster.produce('orders', ['new 1', 'new 2', 'new 3']);

    const strict = member(cluster, 'strict', { autoOffsetReset: 'none' });
    await expect(cluster.run(strict.run())).rejects.toMatchObject({ code: 'LOG_TRUNCATED' });
    const after = member(cluster, 'after');
    void after.run();
    await after.logs('new 3');
    expect(after.log).toEqual(['assigned 0', 'new 1', 'new 2', 'new 3']);
    expect(after.events).toContainEqual(
      expect.objectContaining({ type: 'truncated', offset: 1, readOffset: 3 }),
    );
  }),
);

test(
  'a coordinator that falls silent is an error in bounded time',
  scenario(ONE, async (cluster) => {
    await orders(cluster, ['a']);
    const { run, logs, consumer } = member(cluster, 'm', { timeoutMs: 5000 });
    const running = run();
    await logs('a');
    consumer.pause();
    cluster.node(1).machine.pause();
    await expect(cluster.world.run(running, 20_000)).rejects.toThrow(
      /^Could not reach the coordinator of group "billing"/,
    );
  }),
);
