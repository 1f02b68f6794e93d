// Transactions under both protocols, and the tools' view of them.
import {
  AddPartitionsToTxn,
  buildBatch,
  buildMarker,
  DescribeProducers,
  DescribeTransactions,
  EndTxn,
  errorName,
  InitProducerId,
  ListOffsets,
  ListTransactions,
  Metadata,
  Produce,
  type ResponseOf,
  WriteTxnMarkers,
} from '@lograft/protocol';
import { type Script, versionsOf } from '../harness.ts';
import { readBothWays, start, unknown } from '../transactional-producer.ts';

const NEW = { producerId: -1n, producerEpoch: -1 };
const showError = ({ errorCode }: { errorCode: number }) => errorName(errorCode);

export const scripts: Record<string, Script> = {
  async 'a transactional id gets its epochs, at every version'(probe) {
    for (const version of versionsOf(InitProducerId)) {
      const producer = await unknown(probe, version);
      for (const timeoutMs of [0, -1, 900_001]) await producer.init('a bad timeout', version, timeoutMs);
      await producer.describe('still unknown');
      await producer.init('first', version, 900_000);
      const zombie = producer.as({});
      const successor = producer.as(NEW);
      await successor.init('a successor', version);
      if (version < 3) continue;
      await zombie.init('the zombie', version);
      await successor.as({}).init('a bump whose reply is lost', version);
      await successor.init('its retry', version);
      await successor.init('another bump', version);
      for (const [about, impostor] of successor.impostors.slice(0, 3)) await impostor.init(about, version);
      await successor.describe('unchanged');
    }
    const returning = await unknown(probe, 'expired');
    await returning.as({ producerId: 7_000_000n, producerEpoch: 9 }).init('an id that has expired');
    await probe.call(Metadata, 12, { topics: [{ name: '__transaction_state' }] });
  },

  async 'a successor aborts what is open'(probe) {
    const name = await probe.topic('t');
    const zombie = await start(probe, 'p');
    await zombie.add('open', 3, { name, partitions: [0] });
    await zombie.produce('doomed', 11, name, 0);
    const request = { transactionalId: zombie.transactionalId, transactionTimeoutMs: 60_000 };
    const departure = { show: showError, kafka: 'CONCURRENT_TRANSACTIONS', lograft: 'NONE' };
    const first = await probe.call(InitProducerId, 4, request, { departure });
    await zombie.untilState((state) => state !== 'PrepareAbort');
    if (first.errorCode !== 0) await probe.unrecorded(InitProducerId, 4, request);
    await zombie.describe('taken over');
    for (const version of [3, 10, 11, 12]) await zombie.produce('fenced', version, name, 1);
    for (const version of versionsOf(EndTxn)) await zombie.end('fenced', version, true);
    await readBothWays(probe, name, 'aborted');
  },

  async 'partitions are added, at every version'(probe) {
    const name = await probe.topic('t', { partitions: 3 });
    for (const version of versionsOf(AddPartitionsToTxn)) {
      const producer = await start(probe, version);
      const sound = { name, partitions: [0, 2] };
      await producer.add('one is missing', version, sound, { name: probe.name('none'), partitions: [0] });
      await producer.add('out of range', version, { name, partitions: [0, 3, -1] });
      await producer.add('internal', version, sound, { name: '__transaction_state', partitions: [0] });
      for (const [about, impostor] of producer.impostors) await impostor.add(about, version, sound);
      await producer.describe('nothing was added');
      for (const about of ['first', 'again']) await producer.add(about, version, sound);
      await producer.add('one more', version, { name, partitions: [1] });
      await producer.describe('all three');
      await producer.end('with no write', 3, false);
    }
  },

  async 'transactions end, at every version'(probe) {
    for (const version of versionsOf(EndTxn)) {
      const name = await probe.topic(version);
      const producer = await start(probe, version);
      for (const about of ['second', 'third']) await producer.init(about);
      for (const committed of [true, false]) await producer.end('nothing is open', version, committed);
      for (const [position, committed] of [true, false, true].entries()) {
        if (version < 5) await producer.add('begin', 3, { name, partitions: [0] });
        await producer.produce(`write ${position}`, version < 5 ? 11 : 12, name, version < 5 ? position : 0);
        for (const [about, impostor] of producer.impostors) await impostor.end(about, version, committed);
        await producer.describe('open');
        const before = producer.as({});
        await producer.end('the outcome', version, committed);
        await before.as({}).end('a retry', version, committed);
        await before.as({}).end('a change of mind', version, !committed);
        await producer.describe('ended');
      }
      await producer.end('a commit of nothing', version, true);
      await readBothWays(probe, name, 'two committed, one aborted');
    }
  },

  async 'a write outside its transaction is refused'(probe) {
    for (const version of [3, 10, 11]) {
      const name = await probe.topic(version, { partitions: 2 });
      const producer = await start(probe, version);
      for (const about of ['second', 'third']) await producer.init(about);
      await producer.produce('before it begins', version, name, 0);
      await producer.add('begin', 3, { name, partitions: [0] });
      await producer.produce('to another partition', version, name, 0, 1);
      for (const [about, impostor] of producer.impostors) await impostor.produce(about, version, name, 0, 1);
      await producer.produce('inside', version, name, 0);
      await readBothWays(probe, name, 'open');
      await producer.end('abort', 3, false);
      await producer.produce('after it ended', version, name, 1);
      await readBothWays(probe, name, 'aborted');
    }
  },

  async 'with an epoch for each transaction, a late request joins no other'(probe) {
    const name = await probe.topic('t', { partitions: 2 });
    const producer = await start(probe, 'p');
    for (const about of ['second', 'third']) await producer.init(about);
    for (const [about, impostor] of producer.impostors) await impostor.produce(about, 12, name, 0, 1);
    await producer.produce('first', 12, name, 0);
    const late = producer.as({});
    await producer.end('abort', 5, false);
    await producer.produce('second', 12, name, 0);
    await late.produce('late', 12, name, 1);
    await late.produce('late, elsewhere', 12, name, 0, 1);
    await late.end('late', 5, false);
    await producer.describe('still open');
    for (const isolationLevel of [0, 1]) {
      const topics = [{ name, partitions: [{ partitionIndex: 0, timestamp: -1 }] }];
      await probe.call(ListOffsets, 7, { replicaId: -1, isolationLevel, topics });
    }
    await producer.end('commit', 5, true);
    await readBothWays(probe, name, 'one of each');
  },

  async 'batches that no producer may send'(probe) {
    const name = await probe.topic('t');
    const producer = await start(probe, 'p');
    await producer.produce('open', 12, name, 0);
    const plain = [{ key: null, value: null, timestamp: Date.now() }];
    const batches = {
      'a control batch': buildMarker(
        { ...producer.identity, coordinatorEpoch: 0, isCommit: true },
        Date.now(),
      ),
      'not transactional, in a transaction': buildBatch(plain, { ...producer.identity, baseSequence: 1 }),
      'transactional, with no id': buildBatch(plain, {
        ...producer.identity,
        baseSequence: 1,
        isTransactional: true,
      }),
    };
    for (const [about, records] of Object.entries(batches)) {
      const transactionalId = about.endsWith('no id') ? null : producer.transactionalId;
      const topicData = [{ name, partitionData: [{ index: 0, records }] }];
      await probe.call(Produce, 12, { transactionalId, acks: -1, timeoutMs: 30_000, topicData }, { about });
    }
    await readBothWays(probe, name, 'unchanged');
    await producer.end('abort', 5, false);
  },

  async 'a transaction times out'(probe) {
    const name = await probe.topic('t');
    const producer = await start(probe, 'p', 1000);
    await producer.produce('slow', 12, name, 0);
    await producer.untilState((state) => state === 'CompleteAbort');
    await producer.describe('timed out');
    await producer.produce('late', 12, name, 1);
    for (const version of [1, 4, 5]) await producer.as({}).end('a late commit', version, true);
    await producer.as({}).end('a late abort', 5, false);
    await producer.init('the producer recovers');
    await readBothWays(probe, name, 'aborted');
  },

  async 'an operator ends a transaction in one partition, at every version'(probe) {
    for (const version of versionsOf(WriteTxnMarkers)) {
      const name = await probe.topic(version);
      const producer = await start(probe, version);
      await producer.init('second');
      await producer.produce('hanging', 12, name, 0);
      const topics = [{ name, partitionIndexes: [0] }];
      const sound = { ...producer.identity, transactionResult: false, coordinatorEpoch: 5, topics };
      const write = (about: string, changes: object) =>
        probe.call(WriteTxnMarkers, version, { markers: [{ ...sound, ...changes }] }, { about });
      await write('an old producer epoch', { producerEpoch: 0 });
      await write('nowhere', {
        topics: [
          { name, partitionIndexes: [1] },
          { name: probe.name('none'), partitionIndexes: [0] },
        ],
      });
      if (version >= 2) await write('without the next epoch', { transactionVersion: 2 });
      await probe.call(DescribeProducers, 0, { topics }, { about: 'open' });
      await write('sound', {});
      await write('an old coordinator epoch', { coordinatorEpoch: 4 });
      await probe.call(DescribeProducers, 0, { topics }, { about: 'aborted' });
      await probe.call(WriteTxnMarkers, version, { markers: [] });
      await readBothWays(probe, name, 'aborted');
    }
  },

  async 'transactions are listed and described, at every version'(probe) {
    const name = await probe.topic('t');
    const [idle, open, ended] = [
      await start(probe, 'idle'),
      await start(probe, 'open'),
      await start(probe, 'ended'),
    ];
    for (const producer of [open, ended]) await producer.produce('write', 12, name, 0);
    await ended.end('commit', 5, true);
    const ids = [idle, open, ended].map(({ transactionalId }) => transactionalId);
    await probe.call(DescribeTransactions, 0, { transactionalIds: [...ids, '', probe.name('none')] });
    const mask = (reply: ResponseOf<typeof ListTransactions>) => {
      reply.transactionStates = reply.transactionStates.filter(({ transactionalId }) =>
        ids.includes(transactionalId),
      );
    };
    const filters = [
      {},
      { stateFilters: ['Ongoing', 'Empty', 'ongoing', 'Dead', 'PrepareEpochFence', 'Unknown'] },
      { stateFilters: ['nonsense'] },
      { producerIdFilters: [open.producerId, ended.producerId, -5n] },
      { durationFilter: 3_600_000 },
      ...['.*-(open|idle)', 'open', '', '('].map((transactionalIdPattern) => ({ transactionalIdPattern })),
    ];
    for (const version of versionsOf(ListTransactions)) {
      for (const filter of filters)
        await probe.call(
          ListTransactions,
          version,
          { stateFilters: [], producerIdFilters: [], ...filter },
          { mask },
        );
    }
    await open.end('abort', 5, false);
  },
};
