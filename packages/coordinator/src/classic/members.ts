import type { Timer } from '@lograft/host';
import { array, type ErrorName, int16, ProtocolError, Schema, string } from '@lograft/protocol';
import { Tally } from '../consumer/tally.ts';
import type { JoinReply, MemberIdentity, SyncReply } from '../group.ts';

export const NO_BYTES: Buffer = Buffer.alloc(0);
/** For a member, and for each of its protocols. */
const OVERHEAD_BYTES = 128;

/** Some clients give their subscription a version whose later fields they do not write. */
const SubscriptionStart = new Schema({ version: int16, topics: array(string) }, Infinity);

/** By name, the most wanted first. */
export type Protocols = ReadonlyMap<string, Buffer>;

/** `Members` keeps totals of the read-only fields, so they change through it. */
export interface Member extends MemberIdentity {
  sessionTimeoutMs: number;
  rebalanceTimeoutMs: number;
  readonly protocols: Protocols;
  assignment: Buffer;
  session?: Timer | undefined;
  /** Set while it waits for the other members to join. */
  readonly answerJoin?: ((reply: JoinReply) => void) | undefined;
  /** Set while it waits for the leader's assignment. */
  answerSync?: ((reply: SyncReply) => void) | undefined;
  /** It was given the generation, and has not asked for its assignment. */
  owesSync?: boolean;
}

/** The members of a classic group, in the order in which they came. The totals spare each join a pass over them all. */
export class Members {
  sizeBytes = 0;
  /** Those that wait for the others to join. */
  joinedCount = 0;
  private readonly protocolNames = new Tally<string>();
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
    this.count(member, 1);
  }

  update(member: Member, changes: Partial<Omit<Member, keyof MemberIdentity>>): void {
    this.count(member, -1);
    Object.assign(member, changes);
    this.count(member, 1);
  }

  delete(member: Member): void {
    this.byId.delete(member.memberId);
    if (member.instanceId !== null) this.byInstanceId.delete(member.instanceId);
    this.count(member, -1);
  }

  /** Those of the protocols that every member has too. */
  inCommon(protocols: Protocols): string[] {
    return [...protocols.keys()].filter((name) => this.protocolNames.count(name) === this.size);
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

  private count(member: Member, change: 1 | -1): void {
    this.sizeBytes += change * sizeOf(member);
    if (member.answerJoin !== undefined) this.joinedCount += change;
    for (const name of member.protocols.keys()) this.protocolNames.add(name, change);
  }
}

export function sizeOf({
  clientId,
  instanceId,
  protocols,
}: Pick<Member, 'clientId' | 'instanceId' | 'protocols'>): number {
  // One of the two is in the member's id as well.
  let sizeBytes = OVERHEAD_BYTES + 2 * Buffer.byteLength(clientId + (instanceId ?? ''));
  for (const [name, metadata] of protocols) sizeBytes += OVERHEAD_BYTES + name.length + metadata.length;
  return sizeBytes;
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
