// Node has no flock. A listening local socket serves instead: the system closes it when its process dies.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import fs from 'node:fs/promises';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { DiskError } from '../disk.ts';

export const LOCK_PREFIX = '.lock-';
/** A longer socket path is silently cut. The limit is 104 bytes on macOS and 108 on Linux. */
const MAX_SOCKET_PATH_BYTES = 100;

const locked = (directory: string): DiskError => new DiskError('ELOCKED', `${directory} is in use`);

/** Takes the lock, and gives the function that releases it. */
export async function lockDirectory(directory: string): Promise<() => void> {
  const realPath = await fs.realpath(directory);
  if (process.platform === 'win32') return lockByPipe(realPath);

  const name = LOCK_PREFIX + randomBytes(6).toString('hex');
  if (Buffer.byteLength(path.join(realPath, name)) <= MAX_SOCKET_PATH_BYTES) {
    return lockBySocket(realPath, realPath, name);
  }
  const shortPath = path.join(os.tmpdir(), `lograft${name}`);
  await fs.symlink(realPath, shortPath);
  return lockBySocket(realPath, shortPath, name).finally(() => fs.unlink(shortPath));
}

/** Each contender listens under its own name before it looks for others, so two can never both find none. */
async function lockBySocket(directory: string, shortPath: string, name: string): Promise<() => void> {
  const server = await listen(path.join(shortPath, name));
  const unlock = (): void => {
    server.close();
    try {
      rmSync(path.join(directory, name), { force: true });
    } catch {
      // The disk may be why the node is stopping. A socket that refuses locks nothing.
    }
  };
  try {
    for (const other of await fs.readdir(directory)) {
      if (!other.startsWith(LOCK_PREFIX) || other === name) continue;
      if (await isListening(path.join(shortPath, other))) throw locked(directory);
      await fs.rm(path.join(directory, other), { force: true });
    }
  } catch (error) {
    unlock();
    throw error;
  }
  return unlock;
}

async function lockByPipe(directory: string): Promise<() => void> {
  const digest = createHash('sha256').update(directory.toLowerCase()).digest('hex');
  const server = await listen(`\\\\.\\pipe\\lograft-${digest}`).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE' ? locked(directory) : error;
  });
  return () => void server.close();
}

async function listen(socketPath: string): Promise<net.Server> {
  const server = net.createServer((socket) => socket.destroy()).unref();
  await once(server.listen(socketPath), 'listening');
  return server;
}

async function isListening(socketPath: string): Promise<boolean> {
  const socket = net.connect(socketPath);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== 'ECONNREFUSED' && code !== 'ENOENT';
  } finally {
    socket.destroy();
  }
}
