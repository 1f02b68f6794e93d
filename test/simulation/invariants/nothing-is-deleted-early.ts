import type { Invariant } from '../simulator/watcher.ts';

export const nothingIsDeletedEarly: Invariant = {
  name: 'a log starts above a record only if that is committed, and too old, in excess, or asked to be deleted',
  watch: (watched) => ({
    onNewStart({ partition, node, startOffset }, fromOffset) {
      const { name, committed, requestedStartOffset, retentionMs, retentionBytes } = partition;
      if (!partition.isPromised) return;
      const fault = `${name} on broker ${node.id} starts at ${startOffset}`;
      if (startOffset > committed.length)
        return `${fault}, and only ${committed.length} records are committed`;
      for (let offset = Math.max(fromOffset, requestedStartOffset); offset < startOffset; offset++) {
        const ageMs = watched.latestWallMs - committed[offset]!.timestamp;
        if (ageMs > retentionMs || partition.sizeBytesFrom(offset + 1) >= retentionBytes) continue;
        // Its segment may have been judged without it.
        if (retentionMs < Infinity && partition.isObsolete(offset)) continue;
        return `${fault}, and offset ${offset} is only ${Math.floor(ageMs)} ms old`;
      }
    },
  }),
};
