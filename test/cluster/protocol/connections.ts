import { ApiVersions, Fetch, FindCoordinator, Metadata, Produce } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { createTopic, only } from '../../support/admin.ts';
import type { Cluster } from '../../support/index.ts';
import { ask, requestFrame } from '../../support/raw-connection.ts';
import { BAD_BYTES, bareRequest, overlongArray } from '../bad-bytes.fixture.ts';
import {
  batchOf,
  connect,
  fetchRequest,
  fetchResults,
  produceRequest,
  produceResult,
} from '../requests.fixture.ts';

const SOFTWARE = { clientSoftwareName: 'raw', clientSoftwareVersion: '1' };

export function connectionCases(cluster: Cluster) {
  const broker = cluster.node(1);

  test('ApiVersions from the future is refused in the layout of version 0, and may be asked again', async () => {
    const { apiKeys } = await ask(broker, ApiVersions, 0, {});
    const { maxVersion } = apiKeys.find(({ apiKey }) => apiKey === ApiVersions.key)!;
    const connection = await connect(broker.port);

    connection.write(bareRequest(ApiVersions.key, 99, 7));
    // The correlation id, UNSUPPORTED_VERSION, one entry, and no throttle time after it.
    expect(await connection.nextFrame()).toEqual(
      Buffer.from([0, 0, 0, 7, 0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, maxVersion]),
    );
    expect(await connection.call(ApiVersions, 3, SOFTWARE)).toMatchObject({ errorCode: 0 });
  });

  test.for([3, 4])('the header of ApiVersions %i has no tagged fields', async (version) => {
    const connection = await connect(broker.port);
    connection.send(ApiVersions, version, SOFTWARE);
    const body = ((await connection.nextFrame()) as Buffer).subarray(4);
    const reply = ApiVersions.response.decode(body, version);

    expect(reply.errorCode).toBe(0);
    expect(reply.apiKeys).toContainEqual({ apiKey: Metadata.key, minVersion: 0, maxVersion: 13 });
    expect(ApiVersions.response.encode(reply, version)).toEqual(body);
  });

  test('the old versions by which librdkafka decides to compress are advertised', async () => {
    const { apiKeys } = await ask(broker, ApiVersions, 0, {});
    for (const { key } of [Produce, FindCoordinator]) {
      expect(apiKeys.find(({ apiKey }) => apiKey === key)).toMatchObject({ minVersion: 0 });
    }
  });

  test.for([
    ...BAD_BYTES,
    { name: 'an unknown API key', bytes: bareRequest(999, 0) },
    { name: 'Metadata from the future', bytes: bareRequest(Metadata.key, 99) },
    { name: 'a request cut short', bytes: bareRequest(Fetch.key, 4) },
    { name: 'an array longer than its frame', bytes: overlongArray() },
    ...[0, 1, 2].map((version) => ({
      name: `Produce ${version}, though advertised`,
      bytes: requestFrame(Produce, version, produceRequest('old', batchOf(['a']))),
    })),
  ])('the connection closes without a reply after $name', async ({ bytes }) => {
    const connection = await connect(broker.port);
    connection.write(bytes);
    expect(await connection.nextFrame()).toBe('closed');
  });

  test('a request may arrive a byte at a time', async () => {
    const connection = await connect(broker.port);
    for (const byte of requestFrame(ApiVersions, 3, SOFTWARE, 41)) {
      connection.write(Buffer.of(byte));
      await new Promise(setImmediate);
    }
    expect(((await connection.nextFrame()) as Buffer).readInt32BE(0)).toBe(41);
  });

  test('replies keep the order of requests, even behind a fetch that waits', async () => {
    await createTopic(cluster, 'idle', { assignment: [[1]] });
    await createTopic(cluster, 'pipelined', { assignment: [[1, 2, 3]] });
    const connection = await connect(broker.port);
    const acksInTurn = [-1, 1, -1, 1, 1];

    connection.send(Fetch, 12, fetchRequest('idle', 0, { maxWaitMs: 300 }));
    connection.send(ApiVersions, 0, {});
    for (const acks of acksInTurn) {
      // The first takes longest to check, so the others could overtake it.
      const batch = batchOf(['x'.repeat(acks === -1 ? 900_000 : 1)], { codec: 'gzip' });
      connection.send(Produce, 11, produceRequest('pipelined', batch, { acks }));
    }

    expect(only(fetchResults(await connection.receive(Fetch, 12))).error).toBe('NONE');
    expect((await connection.receive(ApiVersions, 0)).errorCode).toBe(0);
    for (const baseOffset of acksInTurn.keys()) {
      const result = produceResult(await connection.receive(Produce, 11));
      expect(result).toMatchObject({ error: 'NONE', baseOffset });
    }
  });

  test('acks=0 is stored and gets no reply', async () => {
    await createTopic(cluster, 'unanswered', { assignment: [[1]] });
    const connection = await connect(broker.port);
    const silent = produceRequest('unanswered', batchOf(['a', 'b']), { acks: 0 });
    connection.write(requestFrame(Produce, 11, silent));

    const reply = await connection.call(Produce, 11, produceRequest('unanswered', batchOf(['c'])));
    expect(produceResult(reply)).toMatchObject({ error: 'NONE', baseOffset: 2 });
  });

  test('acks=0 that fails closes the connection, the only way to tell the client', async () => {
    const connection = await connect(broker.port);
    connection.send(Produce, 11, produceRequest('nowhere', batchOf(['a']), { acks: 0 }));
    expect(await connection.nextFrame()).toBe('closed');
  });
}
