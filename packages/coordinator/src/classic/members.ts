import type { Timer } from '@lograft/host';
import { array, type ErrorName, int16, ProtocolError, Schema, string } from '@lograft/protocol';
import type { JoinReply, MemberIdentity, SyncReply } from '../group.ts';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Some clients give their subscription a version whose later fields they do not write. */
const SubscriptionStart = new Schema({ version: int16, topics: array(string) }, Infinity);

/** By name, the most wanted first. */
export type Protocols = ReadonlyMap<string, Buffer>;

export interface Member extends MemberIdentity {
  sessionTimeoutMs: number;
  rebalanceTimeoutMs: number;
  protocols: Protocols;
  assignment: Buffer;
  session?: Timer | undefined;
  /** Set while it waits for the other members to join. */
  answerJoin?: ((reply: JoinReply) => void) | undefined;
  /** Set while it waits for the leader's assignment. */
  answerSync?: ((reply: SyncReply) => void) | undefined;
  /** It was given the generation, and has not asked for its assignment. */
  owesSync?: boolean;
}

/** The members of a classic group, in the order in which they came. */
export class Members {
  private readonly byId = new Map<string, Member>();
  private readonly byInstanceId = new Map<string, Member>();

  get size(): number {
    return this.byId.size;
  }

  all(): Member[] {
    return [...this.byId.values()];
  }

  get(memberId: string): Member | undefined {
    return this.byId.get(memberId);
  }

  ofInstance(instanceId: string | null): Member | undefined {
    return instanceId === null ? undefined : this.byInstanceId.get(instanceId);
  }

  /** The member that a request comes from, unless it is unknown or another has taken its instance id. */
  identify(memberId: string, instanceId: string | null): Member | ErrorName {
    const member = instanceId === null ? this.byId.get(memberId) : this.byInstanceId.get(instanceId);
    if (member === undefined) return 'UNKNOWN_MEMBER_ID';
    return member.memberId === memberId ? member : 'FENCED_INSTANCE_ID';
  }

  add(member: Member): void {
    this.byId.set(member.memberId, member);
    if (member.instanceId !== null) this.byInstanceId.set(member.instanceId, member);
  }

  delete({ memberId, instanceId }: Member): void {
    this.byId.delete(memberId);
    if (instanceId !== null) this.byInstanceId.delete(instanceId);
  }

  /** Those of the protocols that every member has too. */
  inCommon(protocols: Protocols): string[] {
    const members = this.all();
    return [...protocols.keys()].filter((name) => members.every((member) => member.protocols.has(name)));
  }

  /** Each member votes for its favourite among the protocols that all have. */
  electProtocol(): string | null {
    const members = this.all();
    const votes = new Map(this.inCommon(members[0]?.protocols ?? new Map()).map((name) => [name, 0]));
    for (const { protocols } of members) {
      const favourite = [...protocols.keys()].find((name) => votes.has(name));
      if (favourite !== undefined) votes.set(favourite, (votes.get(favourite) ?? 0) + 1);
    }
    return [...votes].sort(([, a], [, b]) => b - a)[0]?.[0] ?? null;
  }

  longestRebalanceTimeoutMs(): number {
    return this.all().reduce((longest, member) => Math.max(longest, member.rebalanceTimeoutMs), 0);
  }
}

export function sameProtocols(a: Protocols, b: Protocols): boolean {
  const others = [...b];
  return (
    a.size === b.size &&
    [...a].every(([name, metadata], i) => others[i]?.[0] === name && others[i][1].equals(metadata))
  );
}

/** Undefined if the bytes are not a consumer's subscription. */
export function topicsIn(metadata: Buffer | undefined): string[] | undefined {
  try {
    return SubscriptionStart.decode(metadata ?? NO_BYTES).topics;
  } catch (error) {
    if (error instanceof ProtocolError) return undefined;
    throw error;
  }
}
