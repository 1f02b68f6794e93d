// One group, whose members join, leave, crash and stall while the cluster under them fails.
import type { Machine } from '@lograft/faults';
import { consumeInGroup, consumeInNewerGroup, type Life } from './group-members.ts';
import { auditOffsets, replayOldCommits } from './group-outsiders.ts';
import type { GroupPlan } from './group-plan.ts';
import { Wiretap } from './group-wiretap.ts';
import type { PartitionRecord } from './partition-record.ts';
import { Actor, type Workload } from './workload.ts';

/** A place for one member at a time, on a machine of its own. */
interface Seat {
  readonly machine: Machine;
  readonly isNewer: boolean;
  life: Life | undefined;
  lifeCount: number;
}

export class Group {
  private readonly wiretap: Wiretap;
  private readonly seats: Seat[];
  private readonly acknowledged = new Map<string, number>();

  constructor(
    private readonly workload: Workload,
    private readonly plan: GroupPlan,
  ) {
    const { observer, cluster } = workload;
    this.wiretap = new Wiretap(observer);
    this.seats = plan.seats.map((protocol, index) => ({
      machine: cluster.world.machine(`member${index}`),
      isNewer: protocol === 'consumer',
      life: undefined,
      lifeCount: 0,
    }));
    observer.add('group', {
      onOffsetAnswered: ({ partition, offset, error }) => {
        if (error === 'NONE') this.acknowledged.set(partition, offset);
      },
      // The answer to a commit may have been lost.
      onOffsetRead: ({ partition, offset }) => void this.acknowledged.set(partition, offset),
    });
    workload.launch('mischief', (actor) => this.disturb(actor));
    workload.launch('auditor', (actor) => auditOffsets(this.tapped(actor), plan));
    workload.launch('zombie', (actor) => replayOldCommits(this.tapped(actor)));
  }

  /** What keeps the group from being stable and caught up. */
  unsettled(): string | undefined {
    const owned = this.seats.flatMap(({ life }) => life?.owned() ?? []);
    for (const { name, committed } of this.partitions) {
      const ownerCount = owned.filter((each) => each === name).length;
      if (ownerCount !== 1) return `${name} has ${ownerCount} owners`;
      const offset = this.acknowledged.get(name) ?? 0;
      if (offset < committed.length)
        return `the group has committed ${offset} of ${committed.length} in ${name}`;
    }
    return undefined;
  }

  private get partitions(): PartitionRecord[] {
    return this.workload.partitions.filter(({ topic }) => this.plan.topics.includes(topic));
  }

  private tapped({ name, host }: Actor): Actor {
    return new Actor(name, this.wiretap.tap(host), this.workload);
  }

  /** A member that ends by itself is replaced, as a supervisor would have it. */
  private start(seat: Seat): void {
    const { machine } = seat;
    if (machine.running) machine.kill();
    const host = this.wiretap.tap(machine.start());
    const actor = new Actor(`${machine.name}.${++seat.lifeCount}`, host, this.workload);
    const life = (seat.isNewer ? consumeInNewerGroup : consumeInGroup)(actor, this.plan, machine.name);
    seat.life = life;
    life.ended.then(() => (seat.life = undefined), host.fail);
  }

  private async disturb(actor: Actor): Promise<void> {
    const { dice, workload, host } = actor;
    const { network } = workload.cluster.world;
    const brokers = workload.cluster.brokers.map(({ machine }) => machine.name);
    const undoing = new Set<() => void>();
    const undoLater = (undo: () => void) => {
      undoing.add(undo);
      const delayMs = dice.between(1, dice.pick([100, 2 * this.plan.sessionTimeoutMs]));
      host.clock.after(delayMs, () => undoing.delete(undo) && undo());
    };
    const mishaps: Record<string, (seat: Seat) => void> = {
      leaves: ({ life }) => life?.leave(),
      crashes(seat) {
        seat.machine.kill();
        seat.life = undefined;
      },
      stalls({ machine }) {
        machine.pause();
        undoLater(() => machine.resume());
      },
      'is cut off'({ machine }) {
        for (const broker of brokers) network.cut(broker, machine.name);
        undoLater(() => brokers.forEach((broker) => network.mend(broker, machine.name)));
      },
    };
    this.start(this.seats[0]!);
    while (!workload.isOver) {
      await actor.pause(1200);
      const seat = dice.pick(this.seats);
      const mishap = seat.life === undefined ? 'starts' : dice.pick(Object.keys(mishaps));
      host.logger.debug({}, `(${seat.machine.name} ${mishap})`);
      if (mishap === 'starts') this.start(seat);
      else mishaps[mishap]!(seat);
    }
    for (const undo of undoing) if (undoing.delete(undo)) undo();
    const revive = () => {
      for (const seat of this.seats) if (seat.life === undefined) this.start(seat);
      host.clock.after(300, revive);
    };
    revive();
  }
}
