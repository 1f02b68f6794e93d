// Uses clusters with every timer frozen and with its own thread blocked, and prints what is left afterwards.
const { execFileSync } = require('node:child_process');
const { BroadcastChannel } = require('node:worker_threads');

const ASK_FOR_METADATA = `
  const socket = require('node:net').connect(process.argv[1], '127.0.0.1');
  socket.write(Buffer.from('0000000e' + '00030000' + '00000001' + 'ffff' + '00000000', 'hex'));
  socket.on('data', () => process.exit(1));`;

async function main() {
  let threads = 0;
  process.on('worker', () => (threads += 1));
  for (const name of ['setTimeout', 'setInterval', 'setImmediate']) globalThis[name] = () => {};
  const { startCluster } = require('lograft/testing');

  await startCluster({ topics: [{ name: 'a b' }] }).catch(() => {});
  const topics = [{ name: 'orders' }, { name: 'ledgers', configs: { 'storage.mode': 'ledger' } }];
  const [quiet, loud] = await Promise.all([
    startCluster({ brokers: 3, topics }),
    startCluster({ logLevel: 'warn' }),
  ]);
  await loud.dropNextReply('Metadata');
  execFileSync(process.execPath, ['-e', ASK_FOR_METADATA, loud.bootstrapServers[0].split(':')[1]]);

  // They are stopped in the midst of a takeover, a restart, a held reply and a wait.
  await quiet.coordinatorOf('billing');
  await quiet.broker(0).setLatency(60_000);
  await quiet.broker(1).kill();
  const unfinished = Promise.allSettled([quiet.broker(2).restart(), quiet.waitForRecords('ledgers', 1)]);
  await Promise.all([quiet.stop(), loud.stop(), unfinished]);

  const channel = new BroadcastChannel('handles');
  channel.postMessage('What do you hold?');
  const { data } = await new Promise((resolve) => channel.addEventListener('message', resolve));
  channel.close();
  const held = (resources) =>
    resources.filter((name) => !['MessagePort', 'Immediate', 'PipeWrap'].includes(name));
  const left = { leftInThread: held(data), leftHere: held(process.getActiveResourcesInfo()) };

  await startCluster();
  console.log(JSON.stringify({ threads, ...left }));
}

void main();
