import { randomBytes } from 'node:crypto';
import { ApiVersions, Fetch, FIRST_PRIVATE_KEY, Produce } from '@lograft/protocol';
import { beforeAll, describe, expect, test } from 'vitest';
import { createTopic, only } from '../support/admin.ts';
import { type ClusterNode, waitFor } from '../support/index.ts';
import { ask, RawConnection } from '../support/raw-connection.ts';
import { residentMebibytes } from '../support/resident-memory.ts';
import { useCluster } from '../support/use-cluster.ts';
import { BAD_BYTES, bareRequest, overlongArray } from './bad-bytes.fixture.ts';
import {
  batchOf,
  connect,
  fetchRequest,
  fetchResults,
  listOffset,
  produce,
  produceRequest,
  produceResult,
} from './requests.fixture.ts';

/** Wide enough for the keys in use and many more. */
const PRIVATE_KEYS = Array.from({ length: 64 }, (_, index) => FIRST_PRIVATE_KEY + index);

const cluster = await useCluster({ nodes: [{}, { roles: ['broker'] }] });
const [combined, brokerOnly] = [cluster.node(1), cluster.node(2)];

// Led by one node and copied by the other, so that a write with acks=all crosses every listener.
beforeAll(async () => {
  await createTopic(cluster, 'led-by-1', { assignment: [[1, 2]] });
  await createTopic(cluster, 'led-by-2', { assignment: [[2, 1]] });
});

/** A well-behaved client of `node`, whose one connection must outlast whatever others do. */
async function bystander(node: ClusterNode) {
  const connection = await connect(node.port);
  return async function carryOn() {
    const request = produceRequest(`led-by-${node.id}`, batchOf(['still here']));
    expect(produceResult(await connection.call(Produce, 11, request)).error).toBe('NONE');
  };
}

async function expectToBeCutOff(port: number, bytes: Buffer) {
  const connection = await RawConnection.open(port);
  connection.write(bytes);
  expect(await connection.nextFrame()).toBe('closed');
}

/** Sends each on its own connection, and returns the one line that the node logs about each. */
async function complaintsAbout(node: ClusterNode, port: number, payloads: Buffer[]) {
  const lineCount = node.log.length;
  // The log is in order, so one more, recognisable complaint marks the end of the others.
  for (const bytes of [...payloads, Buffer.from('7abcdef0', 'hex')]) await expectToBeCutOff(port, bytes);
  const lines = await waitFor('every complaint', () => node.log.slice(lineCount), {
    until: (all) => all.some((line) => line.includes(`${0x7abcdef0}`)),
  });
  const warnings = lines.filter((line) => JSON.parse(line).level !== 'info').slice(0, -1);
  expect(warnings).toHaveLength(payloads.length);
  expect(warnings.join()).not.toContain('"stack"');
  return warnings;
}

const LISTENERS = [
  { listener: 'a client listener', node: combined, port: combined.port },
  { listener: 'the controller listener', node: combined, port: combined.controllerPort },
  { listener: 'a listener for both clients and brokers', node: brokerOnly, port: brokerOnly.port },
];

// These come first, since a node that has met a flood sums its complaints up for a while.
describe('the log', () => {
  test.for(LISTENERS)('has one line for each bad connection to $listener', async ({ node, port }) => {
    const carryOn = await bystander(node);
    const payloads = BAD_BYTES.map(({ bytes }) => bytes);
    expect(await complaintsAbout(node, port, payloads)).toEqual(
      BAD_BYTES.map(({ cause }) => expect.stringMatching(cause)),
    );
    await carryOn();
  });

  test('names an array that is longer than its frame', async () => {
    const [complaint] = await complaintsAbout(combined, combined.port, [overlongArray()]);
    expect(complaint).toContain('2000000000');
  });

  test('shows that a client listener serves no private API, as it advertises none', async () => {
    const privateKeysAt = async (port: number) => {
      const { apiKeys } = await (await connect(port)).call(ApiVersions, 0, {});
      return apiKeys.map(({ apiKey }) => apiKey).filter((apiKey) => apiKey >= FIRST_PRIVATE_KEY);
    };
    expect(await privateKeysAt(combined.port)).toEqual([]);

    const requests = (await privateKeysAt(combined.controllerPort)).map((key) => bareRequest(key, 0));
    for (const complaint of await complaintsAbout(combined, combined.port, requests))
      expect(complaint).toContain('is not served');
    // Where it is served, the same request is faulted for having no body.
    const [complaint] = await complaintsAbout(combined, combined.controllerPort, requests.slice(0, 1));
    expect(complaint).toContain('a field needs');
  });
});

describe.for(LISTENERS)('on $listener', ({ node, port }) => {
  test('a flood of bad connections leaves memory as it was', async () => {
    const carryOn = await bystander(node);
    const junk = Buffer.alloc(256 * 1024, 'junk');
    const flood = async (rounds: number) => {
      for (let round = 0; round < rounds; round++) {
        const payloads = BAD_BYTES.map(({ bytes }) => Buffer.concat([bytes, junk]));
        await Promise.all(payloads.map((bytes) => expectToBeCutOff(port, bytes)));
      }
      return residentMebibytes(node.pid);
    };
    const warm = await flood(20);
    // 200 MiB are offered.
    expect((await flood(100)) - warm).toBeLessThan(40);
    await carryOn();
  });

  test('frames that declare 100 MiB and then stall take little memory and block nobody', async () => {
    const carryOn = await bystander(node);
    const before = await residentMebibytes(node.pid);
    for (let count = 0; count < 100; count++) {
      (await connect(port)).write(Buffer.concat([Buffer.from('06400000', 'hex'), randomBytes(1000)]));
    }
    await carryOn();
    expect((await residentMebibytes(node.pid)) - before).toBeLessThan(40);
  });

  test('a nonsensical body under any API key, public or private, leaves the node serving', async () => {
    const carryOn = await bystander(node);
    const { apiKeys } = await ask(node, ApiVersions, 0, {});
    const targets = [
      ...apiKeys.map(({ apiKey, maxVersion }) => [apiKey, maxVersion] as const),
      ...PRIVATE_KEYS.map((apiKey) => [apiKey, 0] as const),
    ];
    for (const [apiKey, version] of targets) {
      const connections = await Promise.all(
        ['00', '01', '7f', 'ff', '02ff81'].map(async (filler) => {
          const frame = Buffer.concat([bareRequest(apiKey, version), Buffer.alloc(64, filler, 'hex')]);
          frame.writeInt32BE(frame.length - 4);
          const connection = await RawConnection.open(port);
          connection.write(frame);
          return connection;
        }),
      );
      // Some of these rightly get no reply, so wait instead for the node to get to a later connection.
      await expectToBeCutOff(port, Buffer.from('ffffffff', 'hex'));
      for (const connection of connections) connection.close();
    }
    await carryOn();
    expect(cluster.nodes.map(({ running }) => running)).toEqual([true, true]);
  });
});

describe('on a client listener', () => {
  test('a fetch that claims to be from a follower cannot commit records', async ({ onTestFinished }) => {
    const configs = { 'min.insync.replicas': 2 };
    await createTopic(cluster, 'guarded', { assignment: [[1, 2]], configs });
    // A frozen follower stays in the ISR for a while, so its word would move the high watermark.
    brokerOnly.pause();
    onTestFinished(() => brokerOnly.resume());
    await produce(combined, 'guarded', batchOf(['one copy']), { acks: 1 });

    const connection = await connect(combined.port);
    connection.send(Fetch, 12, { ...fetchRequest('guarded', 1), replicaId: 2 });
    await connection.nextFrame();
    expect(await listOffset(combined, 'guarded')).toMatchObject({ error: 'NONE', offset: 0 });
  });

  test('a client that does not read is paused, not buffered for, and loses nothing', async () => {
    const FETCH_COUNT = 600;
    await createTopic(cluster, 'bulky', { assignment: [[1]] });
    const batch = batchOf(['x'.repeat(1_000_000)]);
    await produce(combined, 'bulky', batch);
    const carryOn = await bystander(combined);
    const before = await residentMebibytes(combined.pid);

    const deaf = await connect(combined.port);
    for (let count = 0; count < FETCH_COUNT; count++) deaf.send(Fetch, 12, fetchRequest('bulky', 0));
    // As many turns for the bystander as the broker would need to answer them all.
    for (let count = 0; count < FETCH_COUNT; count++) await carryOn();
    expect((await residentMebibytes(combined.pid)) - before).toBeLessThan(100);

    for (let count = 0; count < FETCH_COUNT; count++) {
      const { records } = only(fetchResults(await deaf.receive(Fetch, 12)));
      // The base offset, length and leader epoch come first.
      expect(records!.subarray(16).equals(batch.subarray(16))).toBe(true);
    }
  });
});
