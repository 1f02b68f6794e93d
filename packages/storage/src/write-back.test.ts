import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { WriteBack } from './write-back.ts';

const LIMIT_BYTES = 2000;

/** Writes one byte to each of so many logs, and syncs those that are left. */
async function writeAndSync(writeBack: WriteBack, logCount: number) {
  const logs = Array.from({ length: logCount }, () => ({
    unsyncedBytes: 1,
    async syncInBackground() {
      await setImmediate();
      if (this.unsyncedBytes === 0) return;
      this.unsyncedBytes = 0;
      writeBack.account(this, -1);
    },
  }));
  for (const log of logs) writeBack.account(log, 1);
  for (const log of logs) writeBack.request(log);
  while (logs.some(({ unsyncedBytes }) => unsyncedBytes > 0)) await setImmediate();
  return logs.map((log) => new WeakRef(log));
}

test.each([
  ['few', 100],
  ['so many that they are synced for their size', LIMIT_BYTES / 2 + 10],
])('no log is kept in memory once it is synced, of %s', async (_name, logCount) => {
  setFlagsFromString('--expose-gc');
  const writeBack = new WriteBack({}, LIMIT_BYTES, expect.unreachable);
  const logs = [...(await writeAndSync(writeBack, logCount)), ...(await writeAndSync(writeBack, 100))];
  await setImmediate();
  runInNewContext('gc')();
  expect(logs.filter((log) => log.deref() !== undefined)).toHaveLength(0);
  expect(writeBack.isFull).toBe(false);
});
