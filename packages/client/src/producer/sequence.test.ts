import { expect, test } from 'vitest';
import { Sequence } from './sequence.ts';

const identities = {
  identity: async () => ({ producerId: 1n, producerEpoch: 32_766 }),
  newIdentity: async () => ({ producerId: 2n, producerEpoch: 0 }),
};

test('a sequence wraps to 0 after 2^31 - 1', async () => {
  const sequence = new Sequence(identities);
  await sequence.prepare();
  sequence.take(2 ** 31 - 1);
  sequence.take(3);
  expect(sequence.take(1)).toMatchObject({ baseSequence: 2 });
});

test('when the epochs run out, the producer takes a new id', async () => {
  const sequence = new Sequence(identities);
  await sequence.prepare();
  sequence.take(5);
  sequence.restart();
  expect(sequence.take(1)).toEqual({ producerId: 1n, producerEpoch: 32_767, baseSequence: 0 });
  sequence.restart();
  expect(sequence.isReady).toBe(false);
  await sequence.prepare();
  expect(sequence.take(1)).toEqual({ producerId: 2n, producerEpoch: 0, baseSequence: 0 });
});
