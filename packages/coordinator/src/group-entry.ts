import type { Clock, Random, Timer } from '@lograft/host';
import { groupOverrides, type Image } from '@lograft/metadata';
import type { Group, GroupContext, RebalanceCause } from './group.ts';
import type { GroupSettings } from './group-settings.ts';
import { History } from './history.ts';
import { type Connection, MemberConnections } from './member-connections.ts';
import { CommittedOffsets } from './offsets/committed-offsets.ts';
import type { StateRecord } from './runtime/record-type.ts';
import type { ShardContext } from './runtime/shard.ts';

export interface GroupSurroundings {
  readonly clock: Pick<Clock, 'wallMs'>;
  readonly random: Random;
  readonly image: Pick<Image, 'topics' | 'topicNamed' | 'groupSettings'>;
  readonly settings: GroupSettings;
}

/** All that a shard holds under one group id. It is also the context of the group, whose timers it owns. */
export class GroupEntry implements GroupContext {
  readonly offsets: CommittedOffsets;
  readonly history: History;
  /** Unset only for a moment: while the log is replayed, or the group changes its kind or is deleted. */
  group: Group | undefined;
  private readonly timers = new Set<Timer>();
  /** Members that were loaded from the log, and so have no connection to this coordinator yet. */
  private unheardIds: Set<string> | undefined;
  private connections: MemberConnections | undefined;

  constructor(
    readonly groupId: string,
    private readonly shard: ShardContext,
    private readonly around: GroupSurroundings,
    private readonly onHistoryNoted: (entry: GroupEntry) => void,
  ) {
    this.offsets = new CommittedOffsets(groupId);
    this.history = new History(groupId);
  }

  get settings(): GroupSettings {
    const { settings, image } = this.around;
    const { consumer } = settings;
    const {
      sessionTimeoutMs = consumer.sessionTimeoutMs,
      heartbeatIntervalMs = consumer.heartbeatIntervalMs,
    } = groupOverrides(image.groupSettings.get(this.groupId));
    return { ...settings, consumer: { ...consumer, sessionTimeoutMs, heartbeatIntervalMs } };
  }

  get image(): GroupContext['image'] {
    return this.around.image;
  }

  get random(): Random {
    return this.around.random;
  }

  wallMs(): number {
    return this.around.clock.wallMs();
  }

  emit(record: StateRecord): void {
    this.shard.emit(record);
  }

  after(delayMs: number, fire: () => void): Timer {
    const timer = this.shard.after(delayMs, () => {
      this.timers.delete(timer);
      fire();
    });
    this.timers.add(timer);
    return {
      cancel: () => {
        this.timers.delete(timer);
        timer.cancel();
      },
    };
  }

  noteCause(cause: RebalanceCause): void {
    this.history.noteCause(cause, this.wallMs());
    this.onHistoryNoted(this);
  }

  noteSettled(generation: number, memberCount: number): void {
    this.history.noteSettled(generation, memberCount, this.wallMs());
    this.onHistoryNoted(this);
  }

  noteLoaded(): void {
    if (this.around.settings.dropsDisconnectedMembers) this.unheardIds = new Set(this.group?.memberIds());
  }

  noteConnection(memberId: string, connection: Connection): void {
    if (!this.around.settings.dropsDisconnectedMembers) return;
    this.unheardIds?.delete(memberId);
    this.connections ??= new MemberConnections(
      (id) => this.group?.hasMember(id) ?? false,
      (id) => this.shard.decide(() => this.group?.disconnected(id)),
    );
    this.connections.note(memberId, connection);
  }

  /** They may be on their way here, so they are dropped only when a newcomer would have to wait for them. */
  dropUnheardMembers(): void {
    for (const memberId of this.unheardIds ?? []) this.group?.disconnected(memberId);
    this.unheardIds = undefined;
  }

  /** Ends the group's membership, and with it its timers. */
  setGroup(group: Group | undefined): void {
    for (const timer of this.timers) timer.cancel();
    this.timers.clear();
    this.group = group;
  }

  close(): void {
    this.setGroup(undefined);
    this.connections?.close();
  }
}
