// Loaded into every thread of manners.cjs. A worker says what it holds, besides its ports for messages.
const { BroadcastChannel, isMainThread } = require('node:worker_threads');

if (!isMainThread) {
  const channel = new BroadcastChannel('handles');
  channel.addEventListener('message', () =>
    // A socket is gone at the end of the turn in which it is closed.
    setTimeout(() => setImmediate(() => channel.postMessage(process.getActiveResourcesInfo()))),
  );
}
