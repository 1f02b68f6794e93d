import type { Endpoint } from '@lograft/host';

/** A vote is a promise kept on one disk, so the same node id on another disk is someone else. */
export interface Identity {
  readonly nodeId: number;
  readonly directoryId: string;
}

export interface Member extends Identity {
  readonly endpoint: Endpoint;
}

/** Keeps a voter's place in a stored list between the removal of its lost disk and the admission of the next. */
export function vacate(voter: Member): Member {
  return { ...voter, directoryId: '' };
}

export function isVacant({ directoryId }: Identity): boolean {
  return directoryId === '';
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
