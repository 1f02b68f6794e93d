// The state that is rebuilt from bytes: the metadata image, and what each producer last wrote.
import { OperatorError } from '@lograft/host';
import { encodeRecords, Image } from '@lograft/metadata';
import { ProducerState } from '@lograft/partition';
import {
  AclPatternType,
  buildBatch,
  buildMarker,
  ProtocolError,
  readBatchHeader,
  readMarker,
  stampPosition,
} from '@lograft/protocol';
import { World } from '@lograft/faults';
import { expect, test } from 'vitest';
import { scenario } from '../simulation/cluster.ts';
import { aclOf } from '../support/guarded-requests.ts';
import { fuzz, mutate, pick, rethrowUnless } from './mutate.ts';

test(
  'a damaged metadata entry or snapshot is refused, or gives an image that can be saved and restored',
  scenario({ brokers: 2, controllers: 1, bookieBrokers: 2 }, async (cluster) => {
    await cluster.topic('t', { partitions: 2, settings: { 'segment.ms': 1000 } });
    await cluster.ledgerTopic('l', { settings: { 'ledger.max.entries': 2 } });
    for (const value of ['a', 'b']) await cluster.produce('l', value);
    const ledger = cluster.chain('l').ledgers[0]!;
    const acl = {
      ...aclOf('READ TOPIC', 't-', 'User:a', '10.0.0.0/8'),
      patternType: AclPatternType.PREFIXED,
    };
    const withAcl = new Image();
    withAcl.restore(cluster.image!.snapshot());
    withAcl.apply(encodeRecords([{ kind: 'acl', value: { ...acl, id: 0 } }]));
    const snapshot = withAcl.snapshot();
    const state = cluster.state('t');
    const entries = [
      encodeRecords([{ kind: 'acl', value: { ...acl, host: '::1', id: 1 } }]),
      encodeRecords([
        { kind: 'removeAcl', value: { id: 0 } },
        { kind: 'aclIds', value: { nextId: 1 } },
      ]),
      encodeRecords([{ kind: 'partition', value: state }]),
      encodeRecords([{ kind: 'broker', value: cluster.image!.brokers.get(1)! }]),
      encodeRecords([{ kind: 'removeTopic', value: { id: state.topicId } }]),
      encodeRecords([{ kind: 'bookie', value: cluster.image!.ledgers.bookies.get(1)! }]),
      encodeRecords([{ kind: 'ledger', value: ledger }]),
      encodeRecords([
        { kind: 'chainStart', value: { ...ledger, startOffset: 1 } },
        { kind: 'removeLedger', value: ledger },
      ]),
    ];
    const outcomes = new Set<string>();
    await fuzz(1500, (random) => {
      const image = new Image();
      image.restore(snapshot);
      try {
        if (random.oneIn(2)) image.restore(mutate(random, snapshot));
        else image.apply(mutate(random, pick(random, entries)));
      } catch (error) {
        outcomes.add('refused');
        return rethrowUnless(error, ProtocolError, OperatorError);
      }
      outcomes.add('read');
      new Image().restore(image.snapshot());
    });
    expect(outcomes.size).toBe(2);
  }),
);

test('a damaged snapshot of producers is refused, or gives a state that works', async () => {
  const { clock } = new World(0).machine('broker').start();
  // Producer 0 is idempotent, 1 has aborted its transaction, and 2 has one open.
  const batches = [0, 1, 2, 3, 4, 5].map((index) => {
    const producer = { producerId: BigInt(index % 3), producerEpoch: 0, baseSequence: Math.floor(index / 3) };
    return buildBatch([{ key: null, value: null, timestamp: 0 }], {
      ...producer,
      isTransactional: index % 3 > 0,
    });
  });
  batches.push(buildMarker({ producerId: 1n, producerEpoch: 0, coordinatorEpoch: 0, isCommit: false }, 0));
  const sound = new ProducerState(clock);
  const headers = batches.map((batch, offset) => {
    stampPosition(batch, offset, 0);
    const header = readBatchHeader(batch);
    sound.apply(header, readMarker(batch, header));
    return header;
  });
  const endOffset = batches.length;
  const outcomes = new Set<string>();
  await fuzz(1000, (random) => {
    const state = new ProducerState(clock);
    try {
      state.restore(mutate(random, sound.snapshot(endOffset)));
    } catch (error) {
      outcomes.add('refused');
      return rethrowUnless(error, ProtocolError);
    }
    outcomes.add('read');
    const header = pick(random, headers);
    state.check({ header }, false);
    state.apply(header);
    state.expire(1000);
    state.transactions.settle({ highWatermark: endOffset, startOffset: 2, cleanedOffset: 2 });
    state.transactions.abortedBetween(0, endOffset);
    state.restore(state.snapshot(endOffset));
  });
  expect(outcomes.size).toBe(2);
});
