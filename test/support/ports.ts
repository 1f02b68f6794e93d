import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';

// Below every system's ephemeral range, so no outgoing connection takes a stopped node's port.
const FIRST_PORT = 12_000;
const BLOCK_COUNT = 300;
const BLOCK_SIZE = 64;

const unused: number[] = [];

/** A loopback port that nothing listens on, and that no caller in any process has been given. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < BLOCK_COUNT * BLOCK_SIZE; attempt++) {
    const port = unused.shift();
    if (port === undefined) {
      await claimBlock();
      continue;
    }
    const probe = await listen(port);
    if (probe === undefined) continue;
    await new Promise((resolve) => probe.close(resolve));
    return port;
  }
  throw new Error('Found no free port on 127.0.0.1.');
}

/** Whoever listens on the first port of a block owns the rest of it, until that process ends. */
async function claimBlock(): Promise<void> {
  const first = FIRST_PORT + randomInt(BLOCK_COUNT) * BLOCK_SIZE;
  const claim = await listen(first);
  if (claim === undefined) return;
  claim.unref();
  for (let port = first + 1; port < first + BLOCK_SIZE; port++) unused.push(port);
}

function listen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}
