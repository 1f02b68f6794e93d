// A coordinator that loads damaged records. Each is skipped or taken at its word, and the node goes on serving.
import { ConsumerGroupHeartbeat } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { GROUP, Rig, SESSION_MS } from '../../packages/coordinator/src/rig.fixture.ts';
import { fuzz, mutate, overwrite, pick } from './mutate.ts';

/** Records of every type, as a live coordinator writes them. */
async function soundRecords() {
  const rig = new Rig();
  const [member] = await rig.stable(rig.member('a'), rig.member('s', { instanceId: 'one' }));
  await rig.run(member!.commit(1, { metadata: 'note' }));
  await rig.run(member!.commit(2, { topic: 'refunds', retentionTimeMs: 1000 }));
  const { request } = ConsumerGroupHeartbeat;
  const body = {
    groupId: 'newer',
    memberId: 'm',
    memberEpoch: 0,
    rebalanceTimeoutMs: 1000,
    subscribedTopicNames: ['orders'],
    subscribedTopicRegex: 'ref.*',
    topicPartitions: [],
  };
  const { requester } = rig.member('m', { version: 1 });
  await rig.run(rig.coordinator.consumerHeartbeat(request.decode(request.encode(body, 1), 1), requester));
  await rig.advance(1000);
  return rig.log.batches.flatMap(({ records }) => records);
}

test('no record stops a coordinator from loading and serving', async () => {
  const sound = await soundRecords();
  let skippedCount = 0;
  await fuzz(60, async (random) => {
    // An unknown type or version is no damage, but a later release's work, at which the node stops.
    const damage = (bytes: Buffer) =>
      Buffer.concat([bytes.subarray(0, 2), pick(random, [mutate, overwrite])(random, bytes.subarray(2))]);
    const rig = new Rig();
    rig.log.add(
      sound.map(({ key, value }) => ({
        key: random.below(12) === 0 ? damage(key) : key,
        value: value !== null && random.below(3) === 0 ? damage(value) : value,
      })),
    );
    rig.failOver();
    expect(await rig.run(rig.coordinator.list())).toBeInstanceOf(Array);
    await rig.run(rig.coordinator.describeConsumer('newer'));
    await rig.run(rig.coordinator.describeHistory(GROUP));
    void rig.member('late').join();
    await rig.advance(2 * SESSION_MS);
    await rig.skipDays(8);
    expect(await rig.run(rig.member('tool', { groupId: 'fresh' }).commit(1))).toBe('NONE');
    skippedCount += rig.world.trace.lines.length;
  });
  expect(skippedCount).toBeGreaterThan(0);
});
