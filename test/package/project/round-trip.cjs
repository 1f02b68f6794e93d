// Runs a node in this process, and sends a record through it in each codec. It is given the package however it was loaded.
module.exports = async function roundTrip({ startNode }, { Consumer, Producer }) {
  const [directory, port, controllerPort] = process.argv.slice(2);
  const node = await startNode({
    settings: {
      'node.id': 1,
      'process.roles': 'broker,controller',
      listeners: `PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controllerPort}`,
      'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
      'log.dirs': directory,
    },
  });
  const { bootstrapServers } = node;
  // Large enough for the worker thread.
  const value = 'x'.repeat(900_000);
  for (const compression of ['none', 'gzip', 'snappy', 'lz4', 'zstd']) {
    const producer = new Producer({ bootstrapServers, compression });
    await producer.send({ topic: 'codecs', key: compression, value });
    await producer.close();
  }
  for await (const record of new Consumer({
    bootstrapServers,
    topics: ['codecs'],
    autoOffsetReset: 'earliest',
  })) {
    console.log(String(record.key), String(record.value) === value);
    if (record.offset === 4) break;
  }
  await node.stop();
};
