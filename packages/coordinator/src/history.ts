import {
  type DescribeGroupHistory,
  int8,
  int32,
  int64,
  type ReadStruct,
  type ResponseInput,
  string,
  structs,
} from '@lograft/protocol';
import type { RebalanceCause } from './group.ts';
import { RecordType, type StateRecord } from './runtime/record-type.ts';

const MAX_REBALANCES = 20;
const MAX_CAUSES = 16;
const MAX_TEXT_LENGTH = 255;
const UNDER_WAY = -1;

const value = {
  /** Counts the group's rebalances. */
  sequence: int64,
  startedAtMs: int64,
  durationMs: int64,
  generation: int32,
  memberCount: int32,
  omittedCauseCount: int32,
  causes: structs({
    kind: string,
    memberId: string,
    groupInstanceId: string.nullable(),
    clientId: string,
    clientHost: string,
    detail: string,
  }),
};
type Rebalance = ReadStruct<typeof value>;

/** Our own. Its type is far from Kafka's, whose formatters skip it. A new rebalance takes the oldest one's slot. */
export const RebalanceRecord = new RecordType({
  id: 19_527,
  key: { groupId: string, slot: int8 },
  value,
  counter: 'sequence',
  version: 0,
  flexibleFrom: 0,
});

/** A group's recent rebalances, and their causes. */
export class History {
  private readonly slots = new Map<number, Rebalance>();
  /** The newest rebalance, where the decision under way has changed it. One record tells all its changes. */
  private drafts: Rebalance[] = [];

  constructor(private readonly groupId: string) {}

  get isEmpty(): boolean {
    return this.slots.size === 0;
  }

  /** When the group's members last changed. */
  get lastChangeMs(): number {
    const newest = this.newest();
    return newest === undefined ? -Infinity : newest.startedAtMs + Math.max(0, newest.durationMs);
  }

  replay(slot: number, rebalance: Rebalance | null): void {
    if (rebalance === null) this.slots.delete(slot);
    else this.slots.set(slot, rebalance);
  }

  noteCause(cause: RebalanceCause, nowMs: number): void {
    const newest = this.newest();
    const open: Rebalance =
      newest?.durationMs === UNDER_WAY
        ? newest
        : {
            sequence: (newest?.sequence ?? -1) + 1,
            startedAtMs: nowMs,
            durationMs: UNDER_WAY,
            generation: -1,
            memberCount: -1,
            omittedCauseCount: 0,
            causes: [],
          };
    if (open.causes.length < MAX_CAUSES) this.draft({ ...open, causes: [...open.causes, inWords(cause)] });
    else this.draft({ ...open, omittedCauseCount: Math.min(open.omittedCauseCount + 1, 2 ** 31 - 1) });
  }

  noteSettled(generation: number, memberCount: number, nowMs: number): void {
    const open = this.newest();
    if (open?.durationMs !== UNDER_WAY) return;
    const durationMs = Math.max(0, nowMs - Math.max(0, open.startedAtMs));
    this.draft({ ...open, generation, memberCount, durationMs });
  }

  /** The records for what has been noted since the last call. */
  takeRecords(): StateRecord[] {
    return this.drafts.splice(0).map((draft) => this.record(draft.sequence % MAX_REBALANCES, draft));
  }

  tombstones(): StateRecord[] {
    return [...this.slots.keys()].map((slot) => this.record(slot, null));
  }

  describe(): ResponseInput<typeof DescribeGroupHistory>['rebalances'] {
    return [...this.slots.values()].sort((a, b) => a.sequence - b.sequence);
  }

  private newest(): Rebalance | undefined {
    let newest = this.drafts.at(-1);
    for (const each of this.slots.values()) if (!newest || each.sequence > newest.sequence) newest = each;
    return newest;
  }

  private draft(rebalance: Rebalance): void {
    this.drafts = [...this.drafts.filter(({ sequence }) => sequence !== rebalance.sequence), rebalance];
  }

  private record(slot: number, rebalance: Rebalance | null): StateRecord {
    return RebalanceRecord.record({ groupId: this.groupId, slot }, rebalance);
  }
}

/** Cuts a client's text short, and never inside a character, which would not survive the log. */
export function clip(text: string): string {
  return text.length <= MAX_TEXT_LENGTH
    ? text
    : text.slice(0, MAX_TEXT_LENGTH).replace(/[\ud800-\udbff]$/, '');
}

function inWords({ kind, member, timeoutMs, reason }: RebalanceCause): Rebalance['causes'][number] {
  const timeout = kind === 'session-timeout' ? 'session' : 'rebalance';
  const missed = timeoutMs === undefined ? '' : `missed its ${timeout} timeout of ${timeoutMs} ms`;
  const instanceId = member?.instanceId ?? null;
  return {
    kind,
    memberId: clip(member?.memberId ?? ''),
    groupInstanceId: instanceId && clip(instanceId),
    clientId: clip(member?.clientId ?? ''),
    clientHost: member?.clientHost ?? '',
    detail: [missed, clip(reason ?? '')].filter((part) => part !== '').join(': '),
  };
}
