import { Consumer, type ConsumerOptions, type ProducerOptions } from '@lograft/client/node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lograft, output, run, waitFor } from '../support/index.ts';
import { tamperedProducer } from './tampered-producer.ts';
import type { Target } from './target.ts';

const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));

export function transactionsSuite(target: Target): void {
  const { bootstrapServers } = target;

  function openProducer(options: Partial<ProducerOptions> = {}, hidesFeatures = false) {
    const transactionalId = options.transactionalId ?? target.name('txn');
    const tampering = { hidesFeatures, lostEndCount: 0, endVersions: [] };
    const producer = tamperedProducer({ bootstrapServers, ...options, transactionalId }, tampering);
    const commit = (topic, ...values) =>
      producer.transaction((tx) => tx.sendMany(values.map((value) => ({ topic, value, partition: 0 }))));
    return { producer, transactionalId, tampering, commit };
  }

  function openConsumer(options: Partial<ConsumerOptions>) {
    const consumer = new Consumer({
      bootstrapServers,
      autoOffsetReset: 'earliest',
      isolationLevel: 'read_committed',
      fetchMaxWaitMs: 50,
      ...options,
    });
    onTestFinished(() => consumer.close());
    return consumer;
  }

  /** Reads to the end, and so waits until every transaction in the partition has ended. */
  async function read(topic: string, options: Partial<ConsumerOptions> = {}, partition = 0) {
    const values = [];
    const consumer = openConsumer({ partitions: [{ topic, partition }], ...options });
    for await (const { records, nextOffset, highWatermark } of consumer.batches({ includeEmpty: true })) {
      values.push(...records.map(({ value }) => String(value)));
      if (nextOffset >= highWatermark) break;
    }
    return values;
  }

  /** Resolves once the record is stored. The transaction stays open until `end` is called. */
  async function leaveOpen(producer, record) {
    let end;
    let ended;
    await new Promise((resolve, reject) => {
      ended = producer.transaction(async (tx) => {
        await tx.send(record);
        await new Promise((goOn) => resolve((end = goOn)));
      });
      ended.catch(reject);
    });
    return () => (end(), ended);
  }

  // Each protocol takes a few seconds, which `npm test` has only for the one that Lograft leads our client to.
  const protocols = target.isKafka || process.env.LOGRAFT_TEST_FULL ? ['newer', 'older'] : ['newer'];
  describe.each(protocols)('transactions in the %s protocol', (protocol) => {
    const isOlder = protocol === 'older';
    const open = (options: Partial<ProducerOptions> = {}) => openProducer(options, isOlder);

    test('commit on return and abort on a throw, in every partition', async () => {
      // Where the default is ledgers, each transaction spans both storage modes.
      const other = target.storage === 'ledger' ? { 'storage.mode': 'isr' } : {};
      const topics = [await target.topic(2), await target.topic(2, other)];
      const places = topics.flatMap((topic) => [0, 1].map((partition) => ({ topic, partition })));
      const { producer, tampering } = open({ compression: 'lz4' });
      const write = (value, then) =>
        producer.transaction(async (tx) => {
          await Promise.all(places.map((place) => tx.send({ ...place, value })));
          return then();
        });
      expect(await write('a', () => 7)).toBe(7);
      await expect(write('b', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
      await Promise.all(['c', 'd'].map((value) => write(value, () => {})));

      for (const { topic, partition } of places)
        expect(await read(topic, {}, partition)).toEqual(['a', 'c', 'd']);
      expect(await read(topics[0], { isolationLevel: 'read_uncommitted' })).toEqual(['a', 'b', 'c', 'd']);
      expect(new Set(tampering.endVersions)).toEqual(new Set([isOlder ? 4 : 5]));
    });

    test('a send that fails unawaited aborts, and the producer goes on', async () => {
      const topic = await target.topic(1, { 'max.message.bytes': 1000 });
      const { producer, commit } = open();
      const failing = producer.transaction(async (tx) => {
        await tx.send({ topic, value: 'stored' });
        void tx.send({ topic, value: Buffer.alloc(2000) });
      });
      await expect(failing).rejects.toMatchObject({
        code: 'TRANSACTION_ABORTED',
        isRetriable: false,
        cause: { code: 'MESSAGE_TOO_LARGE' },
      });
      await commit(topic, 'next');
      expect(await read(topic)).toEqual(['next']);
    });

    test('a new producer fences the old one, and aborts what that had open', async () => {
      const topic = await target.topic();
      const old = open();
      const end = await leaveOpen(old.producer, { topic, value: 'old' });
      await open({ transactionalId: old.transactionalId }).commit(topic, 'new');

      const fenced = { code: 'PRODUCER_FENCED', isRetriable: false, isOutcomeUnknown: false };
      await expect(end()).rejects.toMatchObject(fenced);
      await expect(old.commit(topic, 'again')).rejects.toMatchObject(fenced);
      expect(await read(topic)).toEqual(['new']);
    });

    test('a producer that was fenced while idle finds out with its next write', async () => {
      const topic = await target.topic();
      const old = open();
      await old.commit(topic, 'first');
      const next = open({ transactionalId: old.transactionalId });
      const end = await leaveOpen(next.producer, { topic, value: 'second' });
      await expect(old.commit(topic, 'zombie')).rejects.toMatchObject({ code: 'PRODUCER_FENCED' });
      await end();
      expect(await read(topic)).toEqual(['first', 'second']);
    });

    test('a commit is confirmed after a lost answer, and is in doubt if none comes', async () => {
      const topic = await target.topic();
      const { producer, tampering, commit } = open();
      tampering.lostEndCount = 1;
      await commit(topic, 'a');
      tampering.lostEndCount = Infinity;
      const unconfirmed = commit(topic, 'b').catch((error) => error);
      const reader = openConsumer({});
      await waitFor(
        'the commit',
        async () => (await reader.fetch({ topic, partition: 0, offset: 0 })).records[1],
      );
      await producer.close({ discard: true });
      expect(await unconfirmed).toMatchObject({
        code: 'TRANSACTION_IN_DOUBT',
        isOutcomeUnknown: true,
        isRetriable: false,
      });
      expect(await read(topic)).toEqual(['a', 'b']);
    });

    test('consume, transform and produce is exactly once through aborts and rebalances', async () => {
      const [source, sink, groupId] = [await target.topic(2), await target.topic(), target.name('group')];
      const inputs = numbers(24);
      await open().producer.transaction((tx) =>
        tx.sendMany(inputs.map((value, index) => ({ topic: source, partition: index % 2, value }))),
      );

      const stopping = new AbortController();
      const done = [];
      let attemptCount = 0;
      let second: Promise<void> | undefined;
      async function copy() {
        const { producer } = open();
        const member = { groupId, topics: [source], autoCommit: false, heartbeatIntervalMs: 20 };
        const consumer = openConsumer({ ...member, signal: stopping.signal });
        for await (const batch of consumer.batches({ maxRecords: 3 })) {
          const isDoomed = ++attemptCount % 3 === 0;
          const work = async (tx) => {
            await tx.sendMany(batch.records.map(({ value }) => ({ topic: sink, value })));
            if (attemptCount === 2) {
              second = copy();
              const admin = target.admin();
              await waitFor(
                'a rebalance',
                async () => (await admin.describeGroup(groupId)).state !== 'Stable',
              );
            }
            if (isDoomed) throw new Error('doomed');
          };
          await producer.transaction(work, { consumer, consumed: batch }).then(
            () => done.push(...batch.records) >= inputs.length && stopping.abort(),
            (error) => expect(error.message).toBe('doomed'),
          );
        }
      }
      await copy();
      await second;

      expect((await read(sink)).sort()).toEqual(inputs.toSorted());
      const rest = openConsumer({
        groupId,
        partitions: [0, 1].map((partition) => ({ topic: source, partition })),
      });
      for await (const { records, nextOffset } of rest.batches({ includeEmpty: true })) {
        expect([records, nextOffset]).toEqual([[], 13]);
        break;
      }
    });

    test('a member that has lost its partition commits nothing for it', async () => {
      const [source, sink, groupId] = [await target.topic(), await target.topic(), target.name('group')];
      const { producer, commit } = open();
      await commit(source, 'x');
      let lossCount = 0;
      const member = { groupId, topics: [source], autoCommit: false, heartbeatIntervalMs: 20 };
      const consumer = openConsumer({ ...member, maxPollIntervalMs: 500, onLost: () => lossCount++ });
      const outcomes = [];
      for await (const record of consumer) {
        const work = async (tx) => {
          await tx.send({ topic: sink, value: record.value });
          await waitFor('the loss', () => lossCount > 0);
        };
        const outcome = await producer
          .transaction(work, { consumer, consumed: record })
          .catch((error) => error);
        outcomes.push(outcome);
        if (outcome === undefined) break;
      }
      expect(outcomes[0]).toMatchObject({ code: 'TRANSACTION_ABORTED', isRetriable: true });
      expect(await read(sink)).toEqual(['x']);
    });
  });

  describe('an open transaction', () => {
    const command = (line) => lograft(...line.split(' '), '--bootstrap-server', bootstrapServers);
    const json = async (line) => JSON.parse(await output(command(`transactions ${line} --json`)));

    async function heldBack() {
      const topic = await target.topic();
      const other = openProducer();
      await other.commit(topic, 'before');
      expect(await read(topic)).toEqual(['before']);
      const holder = openProducer();
      const end = await leaveOpen(holder.producer, { topic, value: 'open' });
      await other.commit(topic, 'after');
      const admin = target.admin();
      await waitFor('the marker', async () => (await admin.listOffsets(topic, 'latest'))[0]?.offset === 5);
      return { topic, admin, end, transactionalId: holder.transactionalId };
    }

    test('holds read_committed back, even from what others have committed since', async () => {
      const { topic, admin, end } = await heldBack();
      const place = { topic, partition: 0 };
      expect(await openConsumer({}).fetch({ ...place, offset: 0 })).toMatchObject({
        records: [{ offset: 0 }],
        nextOffset: 2,
        highWatermark: 5,
      });
      const stable = await admin.listOffsets(topic, 'latest', { isolationLevel: 'read_committed' });
      expect(stable).toEqual([{ ...place, offset: 2 }]);
      const consume = `consume --topic ${topic} --last 1 --until-end --isolation-level read_committed`;
      expect(await output(command(consume))).toBe('before\n');

      const values = [];
      const fromLatest = openConsumer({ partitions: [{ ...place, offset: 'latest' }] });
      for await (const { records, nextOffset } of fromLatest.batches({ includeEmpty: true })) {
        if (nextOffset === 2) await end();
        if (values.push(...records.map(({ value }) => String(value))) === 2) break;
      }
      expect(values).toEqual(['open', 'after']);
    });

    test('is described by the admin, and is not aborted in one partition alone', async () => {
      const { topic, admin, transactionalId } = await heldBack();
      const place = { topic, partition: 0 };
      const described = await admin.describeTransaction(transactionalId);
      const { producerId, coordinatorId } = described;
      expect(described).toMatchObject({ state: 'Ongoing', timeoutMs: 60_000, partitions: [place] });
      expect(await admin.listTransactions({ pattern: transactionalId })).toEqual([
        { transactionalId, coordinatorId, producerId, state: 'Ongoing' },
      ]);
      expect(await admin.listTransactions({ olderThanMs: 3_600_000, pattern: transactionalId })).toEqual([]);
      const producers = await admin.describeProducers([place]);
      expect(producers).toHaveLength(2);
      expect(producers.filter((each) => each.transactionStartOffset === 2)).toMatchObject([{ producerId }]);
      await expect(admin.abortTransaction({ ...place, startOffset: 2 })).rejects.toThrow(/does not hang/);
      await expect(admin.abortTransaction({ ...place, startOffset: 3 })).rejects.toThrow(
        /No open transaction/,
      );
      await expect(admin.abortTransaction({ transactionalId: 'nobody' })).rejects.toMatchObject({
        code: 'TRANSACTIONAL_ID_NOT_FOUND',
      });
    });

    test('is named and aborted by lograft transactions', async () => {
      const { topic, end, transactionalId } = await heldBack();
      expect((await json(`--find-blocking --topic ${topic}`)).transactions).toMatchObject([
        {
          topic,
          transactionalId,
          lastStableOffset: 2,
          lag: 3,
          isHanging: false,
          producerId: expect.any(String),
        },
      ]);
      const abort = command(`transactions --abort --transactional-id ${transactionalId}`);
      expect(await output(abort)).toMatch(/^Fenced the producer/);
      await expect(end()).rejects.toMatchObject({ code: 'PRODUCER_FENCED' });
      expect(await read(topic)).toEqual(['before', 'after']);
      expect(await run(abort)).toMatchObject({
        exitCode: 1,
        stderr: expect.stringMatching(/no transaction to abort/),
      });
    });
  });
}
