import type { Log } from './log.ts';
import type { Member } from './member.ts';
import type { Append, FollowerBody, SnapshotChunk } from './messages.ts';

/** Takes one leader's entries and snapshots into the log. */
export class Following {
  private partial: { readonly lastIndex: number; readonly chunks: Buffer[]; sizeBytes: number } | undefined;

  constructor(
    readonly leader: Member,
    private readonly log: Log,
  ) {}

  append({ previousIndex, previousTerm, entries, commitIndex }: Append): FollowerBody {
    const { log } = this;
    // What is committed is in every later leader's log, though it may be compacted out of this one.
    if (previousIndex > log.commitIndex && log.termAt(previousIndex) !== previousTerm) {
      const hintIndex = log.lastIndexWithin(previousIndex, previousTerm);
      return { kind: 'rejected', previousIndex, hintIndex, hintTerm: log.termAt(hintIndex) ?? 0 };
    }
    this.partial = undefined;
    log.merge({ firstIndex: previousIndex + 1, entries });
    // Entries past the ones that this message vouches for may be a deposed leader's.
    const verifiedIndex = previousIndex + entries.length;
    log.commit(Math.min(commitIndex, verifiedIndex));
    return { kind: 'accepted', matchIndex: Math.max(verifiedIndex, log.commitIndex) };
  }

  takeChunk({ lastIndex, lastTerm, voters, sizeBytes, position, bytes }: SnapshotChunk): FollowerBody {
    const { log } = this;
    if (lastIndex <= log.commitIndex || log.termAt(lastIndex) === lastTerm) {
      log.commit(lastIndex);
      return { kind: 'accepted', matchIndex: log.commitIndex };
    }
    if (this.partial?.lastIndex !== lastIndex) this.partial = { lastIndex, chunks: [], sizeBytes: 0 };
    const { partial } = this;
    if (position === partial.sizeBytes && bytes.length > 0) {
      partial.chunks.push(bytes);
      partial.sizeBytes += bytes.length;
    }
    if (partial.sizeBytes < sizeBytes) {
      const endPosition = position + bytes.length;
      return { kind: 'chunkReply', lastIndex, endPosition, receivedBytes: partial.sizeBytes };
    }
    this.partial = undefined;
    log.install({ lastIndex, lastTerm, voters, state: Buffer.concat(partial.chunks) });
    return { kind: 'accepted', matchIndex: lastIndex };
  }
}
