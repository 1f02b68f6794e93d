// What this thread and the one worker hold, after a full collection. The worker is reached through the inspector.
import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { Session } from 'node:inspector/promises';
import { setTimeout as sleep } from 'node:timers/promises';

/** Sockets take a turn or two to close, and buffers are freed after the collection that finds them dead. */
const SETTLE_MS = 200;
const COLLECT_TIMEOUT_MS = 60_000;

async function collectGarbage() {
  // Neither the inspector nor an idle cluster keeps the process alive.
  const deadline = setTimeout(
    () => assert.fail('The worker has not collected its garbage.'),
    COLLECT_TIMEOUT_MS,
  );
  const session = new Session();
  session.connect();
  const attached = once(session, 'NodeWorker.attachedToWorker');
  await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  const [{ params }] = await attached;
  const replies = on(session, 'NodeWorker.receivedMessageFromWorker');
  const message = JSON.stringify({ id: 1, method: 'HeapProfiler.collectGarbage' });
  await session.post('NodeWorker.sendMessageToWorker', { sessionId: params.sessionId, message });
  await replies.next();
  await replies.return();
  session.disconnect();
  clearTimeout(deadline);
  globalThis.gc();
}

const holdings = ({ javascriptHeap, libuv }) => ({
  heapBytes: javascriptHeap.usedMemory,
  bufferBytes: javascriptHeap.externalMemory,
  handles: libuv.length,
});

export async function takeSample() {
  await collectGarbage();
  await sleep(SETTLE_MS);
  await collectGarbage();
  const report = process.report.getReport();
  assert.equal(report.workers.length, 1);
  return {
    residentBytes: process.memoryUsage.rss(),
    test: holdings(report),
    worker: holdings(report.workers[0]),
  };
}
