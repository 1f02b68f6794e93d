import { sleep } from '@lograft/host';
import { ErrorCode } from '@lograft/protocol';
import { describe, expect, test } from 'vitest';
import { bootstrapServers, numbers } from '../../fake-cluster.fixture.ts';
import { Producer } from '../../index.ts';
import { produceAnswer, PROTOCOLS, setUp } from './fake-coordinator.fixture.ts';

const ABORTED = { code: 'TRANSACTION_ABORTED', isOutcomeUnknown: false };
const FENCED = { code: 'PRODUCER_FENCED', isOutcomeUnknown: false, isRetriable: false };
const IN_DOUBT = { code: 'TRANSACTION_IN_DOUBT', isOutcomeUnknown: true, isRetriable: false };

const loseAnswer = (_request, serve, { socket }) => void (serve(), socket.close());
const loseRequest = (_request, _serve, { socket }) => void socket.close();

describe.each(PROTOCOLS)('in the %s protocol', (protocol) => {
  const isNewer = protocol === 'newer';

  test('a commit waits for the sends, and takes no request that it does not need', async () => {
    const { cluster, world, producer, record, log, commit } = await setUp(protocol, { lingerMs: 30_000 });
    await world.run(producer.ready());
    const value = producer.transaction((tx) => {
      void tx.sendMany([record('a'), record('b', 1)]);
      return 7;
    });
    expect(await world.run(value, 10_000)).toBe(7);
    cluster.seen.length = 0;
    await world.run(producer.transaction(() => {}));
    await commit('c');

    expect([log(), log(1)]).toEqual(['a COMMIT c COMMIT', 'b COMMIT']);
    expect(cluster.seen.map(({ api, version }) => `${api} ${version}`)).toEqual(
      isNewer ? ['Produce 12', 'EndTxn 5'] : ['AddPartitionsToTxn 3', 'Produce 11', 'EndTxn 4'],
    );
    expect(cluster.requests('Produce')[0]?.request.transactionalId).toBe('id');
    expect(cluster.topics.get('t')![0]!.headers()[2]).toMatchObject({
      isTransactional: true,
      ...(isNewer ? { producerEpoch: 1, baseSequence: 0 } : { producerEpoch: 0, baseSequence: 1 }),
    });
    await world.run(producer.close());
    await cluster.expectNothingLeftOpen();
  });

  test('a throw aborts, fails what is unsent, and the next transaction has a new epoch', async () => {
    const { world, producer, coordinator, record, log, commit } = await setUp(protocol);
    const thrown = new Error('no');
    let unsent;
    const failing = producer.transaction(async (tx) => {
      await tx.send(record('a'));
      unsent = tx.send(record('b'));
      throw thrown;
    });
    await expect(world.run(failing)).rejects.toBe(thrown);
    await expect(unsent).rejects.toMatchObject(ABORTED);
    expect(coordinator.epoch).toBe(1);
    await commit('c');
    expect(log()).toBe('a ABORT c COMMIT');
  });

  test.each([
    ['INVALID_RECORD', false],
    ['TOPIC_AUTHORIZATION_FAILED', false],
    ['OUT_OF_ORDER_SEQUENCE_NUMBER', true],
    ['UNKNOWN_PRODUCER_ID', true],
    ['INVALID_PRODUCER_EPOCH', true],
    ['INVALID_TXN_STATE', true],
    ['TRANSACTION_ABORTABLE', true],
  ])('a send that meets %s aborts, even if that is caught', async (code, isRetriable) => {
    const { cluster, world, producer, record, log, commit } = await setUp(protocol);
    const failing = producer.transaction(async (tx) => {
      await tx.send(record('a'));
      cluster.once('Produce', () => produceAnswer(ErrorCode[code]));
      await tx.send(record('b')).catch(() => {});
      await tx.send(record('c')).catch(() => {});
    });
    await expect(world.run(failing)).rejects.toMatchObject({ ...ABORTED, isRetriable, cause: { code } });
    await commit('d');
    expect(log()).toBe('a ABORT d COMMIT');
  });

  test.each([
    ['INVALID_ARGUMENT', { topic: 't' }],
    ['UNKNOWN_PARTITION', { topic: 't', partition: 9, value: '' }],
  ])('a record that fails with %s aborts though nobody awaits it', async (code, bad) => {
    const { world, producer, record, log } = await setUp(protocol);
    const failing = producer.transaction(async (tx) => {
      await tx.send(record('a'));
      void tx.send(bad);
    });
    await expect(world.run(failing)).rejects.toMatchObject({
      ...ABORTED,
      isRetriable: false,
      cause: { code },
    });
    expect(log()).toBe('a ABORT');
  });

  test('a send whose outcome is unknown does not put its transaction in doubt', async () => {
    const { cluster, log, commit } = await setUp(protocol, { deliveryTimeoutMs: 2000 });
    cluster.scripts.Produce = loseAnswer;
    await expect(commit('a')).rejects.toMatchObject({
      ...ABORTED,
      isRetriable: true,
      cause: { isOutcomeUnknown: true },
    });
    delete cluster.scripts.Produce;
    await commit('b');
    expect(log()).toBe('a ABORT b COMMIT');
  });

  test('an abort that could not be made is made before the next transaction', async () => {
    const { cluster, world, producer, record, log, commit } = await setUp(protocol, { timeoutMs: 2000 });
    cluster.scripts.EndTxn = loseRequest;
    const failing = producer.transaction((tx) =>
      tx.send(record('a')).then(() => Promise.reject(new Error('no'))),
    );
    await expect(world.run(failing)).rejects.toThrow('no');
    await expect(commit('b')).rejects.toMatchObject({ isRetriable: true, isOutcomeUnknown: false });
    delete cluster.scripts.EndTxn;
    await commit('c');
    expect(log()).toBe('a ABORT c COMMIT');
  });

  test('a late copy of a commit does not end the next transaction', async () => {
    const { cluster, world, producer, record, log, commit } = await setUp(protocol);
    let deliverLate;
    cluster.once('EndTxn', (_request, serve, { socket }) => ((deliverLate = serve), socket.close()));
    await commit('a');
    const failing = producer.transaction(async (tx) => {
      await tx.send(record('b'));
      deliverLate();
      throw new Error('no');
    });
    await expect(world.run(failing)).rejects.toThrow('no');
    expect(log()).toBe('a COMMIT b ABORT');
  });

  test.each([
    ['every answer is lost', loseAnswer, 'a COMMIT'],
    ['every request is lost', loseRequest, 'a'],
    ['the coordinator fails', () => ({ errorCode: ErrorCode.UNKNOWN_SERVER_ERROR }), 'a'],
    ['the coordinator is unavailable', () => ({ errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE }), 'a'],
  ])('a commit is in doubt when %s, and nothing follows it', async (_name, script, expected) => {
    const { cluster, world, producer, record, log } = await setUp(protocol, { timeoutMs: 2000 });
    cluster.scripts.EndTxn = script;
    const calls = ['a', 'b'].map((value) => producer.transaction((tx) => tx.send(record(value))));
    expect(await world.run(Promise.allSettled(calls))).toMatchObject([
      { reason: IN_DOUBT },
      { reason: { code: 'CLIENT_CLOSED', isOutcomeUnknown: false } },
    ]);
    expect(cluster.requests('EndTxn').every(({ request }) => request.committed)).toBe(true);
    expect(log()).toBe(expected);
    await cluster.expectNothingLeftOpen();
  });

  test('being fenced after a lost answer leaves the commit in doubt', async () => {
    const { cluster, coordinator, log, commit } = await setUp(protocol);
    cluster.once('EndTxn', (...call) => (loseAnswer(...call), coordinator.takeOver()));
    await expect(commit('a')).rejects.toMatchObject(IN_DOUBT);
    expect(log()).toBe('a COMMIT');
    await expect(commit('b')).rejects.toMatchObject(FENCED);
  });

  test("a deposed coordinator's denial after a lost answer leaves the commit in doubt", async () => {
    const { cluster, log, commit } = await setUp(protocol);
    cluster.once('EndTxn', (...call) => {
      loseAnswer(...call);
      cluster.scripts.EndTxn = ({ committed }, serve) =>
        committed ? { errorCode: ErrorCode.INVALID_TXN_STATE } : serve();
    });
    await expect(commit('a')).rejects.toMatchObject(IN_DOUBT);
    expect(log()).toBe('a COMMIT');
  });

  test('a timeout after a lost commit is known for an abort only if the coordinator confirms it', async () => {
    const { cluster, coordinator, log, commit } = await setUp(protocol);
    cluster.once('EndTxn', (...call) => (loseRequest(...call), coordinator.expire()));
    await expect(commit('a')).rejects.toMatchObject(isNewer ? ABORTED : IN_DOUBT);
    expect(log()).toBe('a ABORT');
  });

  test.each(['PRODUCER_FENCED', 'INVALID_PRODUCER_EPOCH', 'INVALID_PRODUCER_ID_MAPPING'])(
    'a commit that has to wait, and then meets %s, is known to have failed',
    async (code) => {
      const { cluster, commit } = await setUp(protocol);
      const answers = [ErrorCode.CONCURRENT_TRANSACTIONS, ErrorCode[code]];
      cluster.scripts.EndTxn = () => ({ errorCode: answers.shift() });
      await expect(commit('a')).rejects.toMatchObject(FENCED);
      await cluster.expectNothingLeftOpen();
    },
  );

  test('a fenced producer never asks for its id back', async () => {
    const { cluster, coordinator, log, commit } = await setUp(protocol);
    await commit('a');
    coordinator.takeOver();
    for (const value of ['b', 'c']) await expect(commit(value)).rejects.toMatchObject(FENCED);
    expect(cluster.requests('InitProducerId')).toHaveLength(1);
    expect(log()).toBe('a COMMIT');
  });

  test('a transaction that the coordinator has timed out is not committed', async () => {
    const { world, producer, coordinator, record, log, commit } = await setUp(protocol);
    const failing = producer.transaction((tx) => tx.send(record('a')).then(() => coordinator.expire()));
    await expect(world.run(failing)).rejects.toMatchObject(
      isNewer ? { ...ABORTED, isRetriable: true } : FENCED,
    );
    await commit('b').catch(() => {});
    expect(log()).toBe(isNewer ? 'a ABORT b COMMIT' : 'a ABORT');
  });

  test('one that is begun inside another ends in a timeout, and neither commits', async () => {
    const { world, producer, record, log, commit } = await setUp(protocol, { transactionTimeoutMs: 5000 });
    const outer = producer.transaction(async (tx) => {
      await tx.send(record('outer'));
      await producer.transaction((inner) => inner.send(record('inner')));
    });
    await expect(world.run(outer)).rejects.toThrow(/longer than transactionTimeoutMs, 5000 ms/);
    await commit('next');
    expect(log()).toBe('outer ABORT next COMMIT');
  });

  test.each(numbers(process.env.LOGRAFT_TEST_FULL ? 150 : 6))(
    'whatever is lost or refused, the logs agree with every outcome (seed %s)',
    async (seed) => {
      const { cluster, world, producer, record, log } = await setUp(
        protocol,
        { batchBytes: 80 },
        Number(seed),
      );
      const busy = () => ({ errorCode: ErrorCode.CONCURRENT_TRANSACTIONS, producerEpoch: -1 });
      const refusals = {
        Produce: () => produceAnswer(ErrorCode.TRANSACTION_ABORTABLE),
        EndTxn: busy,
        InitProducerId: busy,
      };
      for (const api of ['Produce', 'AddPartitionsToTxn', 'EndTxn', 'InitProducerId']) {
        cluster.scripts[api] = (request, serve, call) =>
          ([loseAnswer, loseRequest, refusals[api]][world.random.below(14)] ?? serve)(request, serve, call);
      }
      const committed: string[] = [];
      for (const name of numbers(15)) {
        const values = numbers(3).map((index) => `${name}.${index}`);
        const outcome = producer.transaction(async (tx) => {
          for (const value of values) void tx.sendMany([record(value), record(value, 1)]);
          await sleep(cluster.host.clock, world.random.below(10));
          if (world.random.below(5) === 0) throw Object.assign(new Error('no'), ABORTED);
        });
        await world.run(outcome).then(
          () => committed.push(`${values.join(' ')} COMMIT`),
          (error) => expect(error).toMatchObject(ABORTED),
        );
      }
      for (const partition of [0, 1]) {
        const runs = log(partition).split(/(?<=COMMIT|ABORT) /);
        expect(runs.filter((run) => !run.endsWith('ABORT'))).toEqual(committed);
      }
    },
  );
});

test('a tx is of no use after its callback, and the producer itself sends nothing', async () => {
  const { world, producer, record, log } = await setUp('newer');
  const kept = await world.run(producer.transaction((tx) => tx));
  const next = producer.transaction(async (tx) => {
    for (const sender of [kept, producer])
      await expect(sender.send(record('stray'))).rejects.toMatchObject({ code: 'INVALID_TXN_STATE' });
    await tx.send(record('a'));
  });
  await world.run(next);
  expect(log()).toBe('a COMMIT');
});

test('calls take turns, only so many may wait, and closing waits for them', async () => {
  const { world, producer, record, log } = await setUp('newer', { maxWaitingSends: 2 });
  const write = (value) =>
    producer
      .transaction((tx) => tx.send(record(value)).then(() => tx.send(record(value))))
      .catch(({ code }) => code);
  const calls = ['a', 'b', 'c', 'd'].map(write);
  const closing = producer.close();
  calls.push(write('e'));
  await world.run(closing);
  expect((await Promise.all(calls)).slice(3)).toEqual(['BUFFER_FULL', 'CLIENT_CLOSED']);
  expect(log()).toBe('a a COMMIT b b COMMIT c c COMMIT');
});

test('discarding leaves a transaction uncommitted, or in doubt if its commit has left', async () => {
  const early = await setUp('newer');
  const discarding = early.producer.transaction(async (tx) => {
    await tx.send(early.record('a'));
    await early.producer.close({ discard: true });
  });
  await expect(early.world.run(discarding)).rejects.toMatchObject({
    code: 'CLIENT_CLOSED',
    isOutcomeUnknown: false,
  });
  expect(early.log()).toBe('a');
  await early.cluster.expectNothingLeftOpen();

  const late = await setUp('newer');
  late.cluster.once('EndTxn', () => void late.producer.close({ discard: true }));
  await expect(late.commit('a')).rejects.toMatchObject(IN_DOUBT);
});

test('in the older protocol, an abort waits for the writes that are in flight', async () => {
  const { cluster, world, producer, record, log } = await setUp('older');
  let hasArrived = false;
  cluster.once(
    'Produce',
    (_request, serve) => ((hasArrived = true), sleep(cluster.host.clock, 1000).then(serve)),
  );
  const failing = producer.transaction(async (tx) => {
    void tx.send(record('a'));
    await sleep(cluster.host.clock, 500);
    throw new Error(`${hasArrived}`);
  });
  await expect(world.run(failing)).rejects.toThrow('true');
  expect(log()).toBe('a ABORT');
});

test('wrong options and arguments are named', async () => {
  const { cluster, world, producer } = await setUp('newer');
  const make = (options) => new Producer(cluster.host, { bootstrapServers, ...options });
  expect(() => make({ transactionalId: 'id', acks: 1 })).toThrow(/must be idempotent/);
  expect(() => make({ transactionalId: '' })).toThrow(/^transactionalId must be/);
  expect(() => make({ transactionTimeoutMs: 5 })).toThrow(/needs a transactionalId/);
  await expect(make({}).transaction(() => {})).rejects.toThrow(/with a transactionalId/);
  await expect(producer.transaction(undefined)).rejects.toThrow(/takes a function/);
  await expect(producer.transaction(() => {}, { consumer: {}, consumed: {} })).rejects.toThrow(
    /must be a Consumer/,
  );
  cluster.once('InitProducerId', () => ({
    errorCode: ErrorCode.INVALID_TRANSACTION_TIMEOUT,
    producerEpoch: -1,
  }));
  await expect(world.run(producer.ready())).rejects.toThrow(/transaction\.max\.timeout\.ms/);
});
