import { ElectionType, ElectLeaders, errorName, OffsetForLeaderEpoch, OffsetQuery } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { createTopic, only, waitForIsr, waitForTopic } from '../../support/admin.ts';
import { type Cluster, waitFor } from '../../support/index.ts';
import { batchesIn, storedBytes } from '../../support/partition-files.ts';
import { ask } from '../../support/raw-connection.ts';
import { batchOf, fetch, listOffset, newProducer, produce, valuesIn } from '../requests.fixture.ts';

export function leaderChangeCases(cluster: Cluster) {
  const [first, second, third] = [cluster.node(1), cluster.node(2), cluster.node(3)];

  /** Waits until broker 1 is alone in the ISR and has taken up the lead. Returns its epoch. */
  async function firstLeadsAlone(topic: string) {
    const { leaderEpoch } = only(await waitForIsr(cluster, topic, [1]));
    await waitForTopic(cluster, topic);
    return leaderEpoch;
  }

  test('epochs tell a client where its log may have diverged, and a retry is still recognised', async () => {
    const configs = { 'min.insync.replicas': 1 };
    await createTopic(cluster, 'epochs', { assignment: [[2, 1]], configs });
    const producer = await newProducer(second);
    const batch = batchOf(['a', 'b', 'c'], { ...producer, baseSequence: 0 });
    await produce(second, 'epochs', batch);
    await second.stop();
    const epoch = await firstLeadsAlone('epochs');
    expect(epoch).toBeGreaterThan(0);

    await produce(first, 'epochs', batchOf(['d', 'e']));
    expect(await produce(first, 'epochs', batch)).toMatchObject({ error: 'NONE', baseOffset: 0 });
    const { records } = await fetch(first, 'epochs', 0);
    expect(batchesIn(records!).map(({ leaderEpoch }) => leaderEpoch)).toEqual([0, epoch]);

    async function endOf(leaderEpoch: number, currentLeaderEpoch = epoch) {
      const partitions = [{ partition: 0, currentLeaderEpoch, leaderEpoch }];
      const request = { replicaId: -1, topics: [{ topic: 'epochs', partitions }] };
      const reply = await ask(first, OffsetForLeaderEpoch, 4, request);
      const result = only(only(reply.topics).partitions);
      return [errorName(result.errorCode), result.leaderEpoch, result.endOffset];
    }
    expect(await endOf(0)).toEqual(['NONE', 0, 3]);
    expect(await endOf(epoch)).toEqual(['NONE', epoch, 5]);
    expect(await endOf(epoch + 1)).toEqual(['NONE', -1, -1]);

    for (const [currentLeaderEpoch, error] of [
      [epoch - 1, 'FENCED_LEADER_EPOCH'],
      [epoch + 1, 'UNKNOWN_LEADER_EPOCH'],
    ] as const) {
      const options = { currentLeaderEpoch };
      expect(await endOf(0, currentLeaderEpoch)).toEqual([error, -1, -1]);
      expect((await fetch(first, 'epochs', 0, options)).error).toBe(error);
      expect((await listOffset(first, 'epochs', OffsetQuery.LATEST, options)).error).toBe(error);
    }
  });

  test('records above the high watermark are unreadable but not out of range, and the end offset is withheld', async () => {
    const topic = 'uncommitted';
    const configs = { 'min.insync.replicas': 3 };
    await createTopic(cluster, topic, { assignment: [[2, 1, 3]], configs });
    await waitForIsr(cluster, topic, [1, 2, 3]);
    await third.stop();
    await waitForIsr(cluster, topic, [1, 2]);

    // Below its minimum the ISR commits nothing, so the high watermark stays at 0.
    expect((await produce(second, topic, batchOf(['refused']))).error).toBe('NOT_ENOUGH_REPLICAS');
    for (const value of ['a', 'b']) await produce(second, topic, batchOf([value]), { acks: 1 });
    for (const offset of [0, 1, 2]) {
      expect(await fetch(second, topic, offset)).toMatchObject({
        error: 'NONE',
        highWatermark: 0,
        records: Buffer.alloc(0),
      });
    }
    expect((await fetch(second, topic, 3)).error).toBe('OFFSET_OUT_OF_RANGE');
    expect(await listOffset(second, topic)).toMatchObject({ error: 'NONE', offset: 0 });

    await waitFor('broker 1 to copy both', () => batchesIn(storedBytes(first, topic)).length === 2);
    await second.stop();
    await firstLeadsAlone(topic);
    const latest = (version: number) => listOffset(first, topic, OffsetQuery.LATEST, { version });
    expect((await latest(5)).error).toBe('OFFSET_NOT_AVAILABLE');
    expect((await latest(4)).error).toBe('LEADER_NOT_AVAILABLE');

    await cluster.startAll();
    await waitFor('the end offset', () => latest(7), { until: ({ offset }) => offset === 2 });
    expect(valuesIn((await fetch(first, topic, 0)).records)).toEqual(['a', 'b']);
  });

  test('ElectLeaders gives a partition back to its preferred leader once that is in sync', async () => {
    const topic = 'preferred';
    await createTopic(cluster, topic, { assignment: [[2, 1]], configs: { 'min.insync.replicas': 1 } });
    await waitForIsr(cluster, topic, [1, 2]);
    async function elect(electionType: number, name = topic) {
      const topicPartitions = [{ topic: name, partitions: [0] }];
      const reply = await ask(first, ElectLeaders, 2, { electionType, topicPartitions });
      return errorName(only(only(reply.replicaElectionResults).partitionResult).errorCode);
    }
    expect(await elect(ElectionType.PREFERRED)).toBe('ELECTION_NOT_NEEDED');
    expect(await elect(ElectionType.UNCLEAN)).toBe('ELECTION_NOT_NEEDED');
    expect(await elect(ElectionType.PREFERRED, 'no-such-topic')).toBe('UNKNOWN_TOPIC_OR_PARTITION');

    await second.stop();
    await firstLeadsAlone(topic);
    expect(await elect(ElectionType.PREFERRED)).toBe('PREFERRED_LEADER_NOT_AVAILABLE');

    await cluster.startAll();
    await waitForIsr(cluster, topic, [1, 2]);
    expect(await elect(ElectionType.PREFERRED)).toBe('NONE');
    await waitFor('broker 2 to lead', () => produce(second, topic, batchOf(['back'])), {
      until: ({ error }) => error === 'NONE',
    });
  });
}
