import type { Endpoint } from '@lograft/host';

/** A vote is a promise kept on one disk, so the same node id on another disk is someone else. */
export interface Identity {
  readonly nodeId: number;
  readonly directoryId: string;
}

export interface Member extends Identity {
  readonly endpoint: Endpoint;
}

export function keyOf({ nodeId, directoryId }: Identity): string {
  return `${nodeId}/${directoryId}`;
}

export function isSame(one: Identity | null | undefined, other: Identity): boolean {
  return one?.nodeId === other.nodeId && one.directoryId === other.directoryId;
}

export function isAmong(members: readonly Identity[], identity: Identity): boolean {
  return members.some((member) => isSame(member, identity));
}

/** The greatest value that a majority of the voters has reached. */
export function reachedByMajority(voters: readonly Member[], valueOf: (voter: Member) => number): number {
  return voters.map(valueOf).sort((a, b) => b - a)[Math.floor(voters.length / 2)] ?? 0;
}

export function isMajority(voters: readonly Member[], agrees: (voter: Member) => boolean): boolean {
  return voters.filter(agrees).length * 2 > voters.length;
}
