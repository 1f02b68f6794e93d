// Which cluster a directory belongs to, judged from what other nodes say of themselves.
import { type Endpoint, type Random, randomUuid } from '@lograft/host';
import { isSameAddress } from './address-book.ts';
import { type Answer, NO_LEADER } from './apis.ts';
import type { RaftOptions } from './contract.ts';
import { isAmong, type Member } from './core/member.ts';

/** Written once, by the founder, and copied unchanged by every node that joins. */
export interface Founding {
  readonly clusterId: string;
  /** The voters before the first entry. */
  readonly founders: readonly Member[];
}

export function founderId({ voters }: Pick<RaftOptions, 'voters'>): number {
  return Math.min(...voters.map(({ nodeId }) => nodeId));
}

/**
 * The lowest voter founds a cluster once every other has said that it has none. A majority would not do: the
 * silent one might be all that is left of a cluster, and then one list of voters would have made two. Every bootstrap
 * server must say the same, since a node that lists one may have been meant to join it.
 */
export function found(
  random: Random,
  options: RaftOptions,
  answerAt: (endpoint: Endpoint) => Answer | undefined,
): Founding | undefined {
  if (!options.mayVote || options.nodeId !== founderId(options)) return undefined;
  const isBlank = (server: Endpoint): boolean =>
    isSameAddress(options.endpoint, server) || answerAt(server)?.clusterId === null;
  if (!options.bootstrapServers.every(isBlank)) return undefined;
  const founders: Member[] = [];
  for (const { nodeId, endpoint } of options.voters) {
    const answer = answerAt(endpoint);
    const blank = answer?.mayVote && answer.clusterId === null ? answer.member : undefined;
    const identity = nodeId === options.nodeId ? options : blank;
    if (identity?.nodeId !== nodeId) return undefined;
    founders.push({ nodeId, directoryId: identity.directoryId, endpoint });
  }
  return { clusterId: randomUuid(random), founders };
}

/** A founder joins at any time. Others join only a cluster that has a leader, which a stray directory lacks. */
export function adopt(self: Member, { clusterId, founders, leaderId }: Answer): Founding | undefined {
  if (clusterId === null) return undefined;
  return isAmong(founders, self) || leaderId !== NO_LEADER.leaderId ? { clusterId, founders } : undefined;
}

/** The other cluster that most of those who were asked are in, if any. A minority never turns a node away. */
export function rivalCluster(
  clusterId: string,
  answers: readonly Answer[],
  askedCount: number,
): string | undefined {
  for (const { clusterId: rivalId } of answers) {
    if (rivalId === null || rivalId === clusterId) continue;
    const witnesses = answers.filter((answer) => answer.clusterId === rivalId);
    if (witnesses.length * 2 > askedCount) return rivalId;
  }
  return undefined;
}
