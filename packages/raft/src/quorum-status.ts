import type { AddressBook } from './address-book.ts';
import type { QuorumStatus, ReplicaStatus } from './contract.ts';
import type { RaftCore } from './core/core.ts';
import { isAmong, type Member } from './core/member.ts';

/** Undefined unless `self` leads. `nowMs` is wall time. */
export function describeQuorum(
  { term, log, leadership }: RaftCore,
  self: Member,
  addresses: AddressBook,
  { nowMs, tickMs }: { readonly nowMs: number; readonly tickMs: number },
): QuorumStatus | undefined {
  if (leadership === undefined) return undefined;
  const wallMs = (ticksAgo?: number): number =>
    ticksAgo === undefined ? -1 : Math.round(nowMs - ticksAgo * tickMs);
  const own = {
    member: self,
    hasAnswered: true,
    matchIndex: log.lastIndex,
    silentTicks: 0,
    behindTicks: 0,
    isLive: true,
    isCaughtUp: true,
  };
  const replicas = [own, ...leadership.followers]
    .map((progress): ReplicaStatus => ({
      ...progress.member,
      endpoint: addresses.locate(progress.member),
      matchIndex: progress.hasAnswered ? progress.matchIndex : -1,
      lastContactWallMs: wallMs(progress.hasAnswered ? progress.silentTicks : undefined),
      lastCaughtUpWallMs: wallMs(progress.behindTicks),
      isLive: progress.isLive,
      isCaughtUp: progress.isCaughtUp,
    }))
    .sort((a, b) => a.nodeId - b.nodeId);
  return {
    leaderId: self.nodeId,
    term,
    commitIndex: log.commitIndex,
    votersIndex: log.votersIndex,
    voters: replicas.filter((replica) => isAmong(log.voters, replica)),
    observers: replicas.filter((replica) => !isAmong(log.voters, replica)),
  };
}
