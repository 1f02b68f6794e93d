import { type Refusal, refusal } from '@lograft/protocol';

/** A node's copy of the metadata log, as the controller has just found it. */
export interface VoterCandidate {
  readonly nodeId: number;
  readonly directoryId: string;
  readonly isVoter: boolean;
  readonly isController: boolean;
  /** It has also just answered, and is neither starting nor stopping. */
  readonly isCaughtUp: boolean;
}

interface VoterChange {
  readonly isRemoval: boolean;
  readonly nodeId: number;
  readonly directoryId: string;
}

/** Why the change must not be made now. A change takes effect at once, so only the new voters could ever undo it. */
export function judgeVoterChange(
  members: readonly VoterCandidate[],
  { isRemoval, nodeId, directoryId }: VoterChange,
): Refusal | undefined {
  const voters = members.filter(({ isVoter }) => isVoter);
  const named = members.find((member) => member.nodeId === nodeId && member.directoryId === directoryId);
  const namesake = voters.find((voter) => voter.nodeId === nodeId);
  if (isRemoval) {
    if (namesake === undefined) return refusal('VOTER_NOT_FOUND', `Node ${nodeId} is not a voter.`);
    if (namesake !== named)
      return refusal('VOTER_NOT_FOUND', `Voter ${nodeId} has the directory id ${namesake.directoryId}.`);
    if (voters.length === 1) return refusal('VOTER_NOT_FOUND', `Node ${nodeId} is the only voter.`);
    return checkMajority(voters.filter((voter) => voter !== named));
  }
  if (namesake !== undefined) return refusal('DUPLICATE_VOTER', `Node ${nodeId} is already a voter.`);
  if (named === undefined) {
    const message = `Node ${nodeId}, with the directory id ${directoryId}, is not following the controller.`;
    return refusal('REQUEST_TIMED_OUT', message);
  }
  if (!named.isController)
    return refusal('INVALID_REQUEST', `Node ${nodeId} cannot vote: its process.roles lacks controller.`);
  if (!named.isCaughtUp)
    return refusal('REQUEST_TIMED_OUT', `Node ${nodeId} has not caught up with the controller.`);
  return checkMajority([...voters, named]);
}

function checkMajority(voters: readonly VoterCandidate[]): Refusal | undefined {
  const absent = voters.filter(({ isCaughtUp }) => !isCaughtUp);
  if (absent.length * 2 < voters.length) return undefined;
  const ids = (some: readonly VoterCandidate[]): string =>
    some
      .map(({ nodeId }) => nodeId)
      .sort((a, b) => a - b)
      .join(', ');
  return refusal(
    'INVALID_REQUEST',
    `The quorum would be lost: the voters would be ${ids(voters)}, and most must be up. Down or behind: ${ids(absent)}.`,
  );
}
