// Decides which faults strike, where and when. A seed allows only some kinds, so that those meet each other often.
import type { Host, Timer } from '@lograft/host';
import type { ClusterNode } from '../cluster-node.ts';
import { Budget } from './budget.ts';
import { damageFaults } from './damage-faults.ts';
import { Dice } from './dice.ts';
import { diskFaults } from './disk-faults.ts';
import { type Fault, networkFaults, processFaults, type Scene } from './faults.ts';
import { ledgerFaults } from './ledgers/ledger-faults.ts';
import { LEDGER_MOMENTS, watchForLedgerMoments } from './ledgers/ledger-moments.ts';
import { stagedFaults } from './ledgers/staged-faults.ts';
import {
  CLEANUP_MOMENTS,
  type Moment,
  MOMENTS,
  MOVE_MOMENTS,
  TRANSACTION_MOMENTS,
  watchForMoments,
} from './moments.ts';
import type { Observer } from './observer.ts';
import type { Plan } from './plan.ts';
import { Supervisor } from './supervisor.ts';

const COMMON_FAULTS = { ...processFaults, ...networkFaults, ...diskFaults, ...damageFaults };
const FAULTS = { ...COMMON_FAULTS, ...ledgerFaults, ...stagedFaults } satisfies Record<string, Fault>;
type FaultName = keyof typeof FAULTS;

/** Every seed has one fault that keeps a node's word from the others, and one that ends its process. */
const SILENCING: readonly FaultName[] = ['isolate', 'isolate', 'mute', 'pause'];
const CRASHING: readonly FaultName[] = ['kill', 'power cut', 'power cut'];
/** Every seed waits for one of these, at which the controller and a leader differ about who is complete. */
const FRAUGHT: readonly Moment[] = ['a proposal to grow the ISR', 'an election from outside the ISR'];
const MAX_ACTIVE_FAULTS = 5;

interface Ambush {
  readonly moment: Moment;
  spring(nodes: ClusterNode[]): void;
}

export class Nemesis {
  /** The name of each fault that has struck. */
  readonly struck: string[] = [];
  private readonly host: Host;
  private readonly dice: Dice;
  private readonly scene: Scene;
  private readonly mix: FaultName[];
  private readonly moments: Moment[];
  private readonly ambushes = new Set<Ambush>();
  /** The way to end each fault that is in force. */
  private readonly active = new Set<() => void>();
  private next: Timer | undefined;
  private isOver = false;

  /** Starts the nodes. */
  constructor(
    private readonly plan: Plan,
    observer: Observer,
  ) {
    const { cluster } = observer;
    const dice = (this.dice = new Dice(cluster.world.random, 'nemesis'));
    this.host = cluster.world.machine('nemesis').start();
    const supervisor = new Supervisor(this.host.clock, observer);
    this.scene = { cluster, observer, supervisor, dice, budget: new Budget(plan, observer) };
    const share = dice.pick([2, 4, 8]);
    const allowed = (Object.keys(COMMON_FAULTS) as FaultName[]).filter(() => dice.oneIn(share));
    this.mix = [dice.pick(SILENCING), dice.pick(CRASHING), ...allowed];
    if (plan.isFlushed || plan.stakes === 'faults beyond the promises') this.mix.push('power cut on several');
    if (dice.oneIn(5)) this.mix.push('flip a bit in a segment', 'flip a bit in a segment');
    this.moments = [dice.pick(FRAUGHT), ...Array.from({ length: 3 }, () => dice.pick(MOMENTS))];
    if (plan.cleanedTopic !== undefined) this.moments.push(...CLEANUP_MOMENTS);
    if (plan.moves !== undefined) this.moments.push(...MOVE_MOMENTS);
    if (plan.transactions !== undefined) this.moments.push(...TRANSACTION_MOMENTS, ...TRANSACTION_MOMENTS);
    observer.add(
      'nemesis',
      watchForMoments(cluster, plan.minInsyncReplicas, (moment, nodes) => this.onMoment(moment, nodes)),
    );
    if (plan.ledgers === undefined) return;
    const forBookies = Object.keys(ledgerFaults) as FaultName[];
    this.mix.push(dice.pick(forBookies), ...forBookies.filter(() => dice.oneIn(3)));
    this.mix.push('a torn recovery');
    if (plan.ledgers.hasSpare) this.mix.push('kill the bookie that is ahead');
    this.moments.splice(0, 3, 'a fence', ...Array.from({ length: 4 }, () => dice.pick(LEDGER_MOMENTS)));
    observer.add(
      'nemesis',
      watchForLedgerMoments(observer, (moment, nodes) => this.onMoment(moment, nodes)),
    );
  }

  /** Whether more bookies have lost data at once than their ledgers survive. */
  get hasStrandedLedgers(): boolean {
    return this.scene.budget.isOverdrawn;
  }

  /** In some seeds, strikes while the cluster is being founded. */
  disturbFounding(): void {
    const { dice, host } = this;
    for (let count = dice.oneIn(4) ? dice.between(1, 4) : 0; count > 0; count--) {
      host.clock.after(dice.between(1, 120), () => this.strike(dice.pick(this.scene.cluster.nodes)));
    }
  }

  begin(): void {
    const { dice, host } = this;
    const longestGapMs = dice.pick([700, 1500, 2500]);
    const act = () => {
      this.next = host.clock.after(dice.between(1, longestGapMs), act);
      if (dice.oneIn(2)) this.strike(this.chooseTarget());
      else if (dice.oneIn(6)) this.chase(dice.pick(['a new Raft leader', 'a new partition leader']));
      else this.ambush(dice.pick(this.moments));
    };
    this.next = host.clock.after(dice.between(1, 500), act);
  }

  /** Ends every fault, for good. */
  heal(): void {
    this.isOver = true;
    this.next?.cancel();
    this.host.logger.debug({}, '(the faults are over)');
    for (const end of this.active) end();
  }

  private chooseTarget(): ClusterNode {
    const { cluster, observer } = this.scene;
    const leaders = observer.partitions.flatMap(({ state }) =>
      cluster.nodes.filter(({ id }) => id === state.leader),
    );
    return this.dice.pick([...cluster.nodes, ...leaders, cluster.controller ?? cluster.voters[0]!]);
  }

  /** Waits for a moment, and strikes those who play a part in it. */
  private ambush(moment: Moment): void {
    const { dice } = this;
    const spring = ([chief, ...rest]: ClusterNode[]) => {
      const isPincer = rest.length > 0 && dice.oneIn(2);
      if (!isPincer) return void this.strike(dice.oneIn(3) ? dice.pick([chief!, ...rest]) : chief!);
      // One is held up while another goes down and comes back, so that what the first says is out of date.
      const heldMs = dice.between(100, this.plan.sessionTimeoutMs);
      const victim = dice.pick(rest);
      const isParted = dice.oneIn(2);
      this.strike(chief!, isParted ? 'cut off from the controller' : dice.pick(SILENCING), heldMs);
      this.strike(victim, dice.pick(CRASHING), dice.between(1, heldMs / 2));
      if (isParted) this.strike(victim, 'cut off from the other brokers', heldMs + 100);
    };
    this.ambushes.add({ moment, spring });
  }

  /** Cuts off one new leader after another, each until the next takes over, so that their logs all differ. */
  private chase(moment: 'a new Raft leader' | 'a new partition leader'): void {
    const { cluster, observer } = this.scene;
    const name = this.dice.pick(['isolate', 'isolate', 'mute', 'kill'] as const);
    const endsSlowly = moment === 'a new Raft leader' && this.dice.oneIn(2);
    const strikeLeader = (leader: ClusterNode | undefined, roundsLeft: number) => {
      const end = leader && this.strike(leader, name, 2 * this.plan.sessionTimeoutMs + 1500);
      if (end === undefined) return;
      const spring = ([successor]: ClusterNode[]) => {
        if (roundsLeft === 0 && endsSlowly) {
          // The last one's followers then hold its first entry before it does, while its rival is still away.
          this.strike(successor!, 'slow disk', 600);
          this.host.clock.after(this.dice.between(200, 600), end);
          return;
        }
        end();
        if (roundsLeft > 0) strikeLeader(successor, roundsLeft - 1);
      };
      this.ambushes.add({ moment, spring });
    };
    const { leader } = this.dice.pick(observer.partitions).state;
    const first =
      moment === 'a new Raft leader' ? cluster.controller : cluster.nodes.find(({ id }) => id === leader);
    // With one follower behind, the first successor may have less than the second.
    const headStartMs = this.dice.between(1, 300);
    if (first !== undefined) this.strike(first, 'cut one link', headStartMs + 1);
    this.host.clock.after(headStartMs, () => strikeLeader(first, endsSlowly ? 2 : this.dice.between(1, 4)));
  }

  private onMoment(moment: Moment, nodes: ClusterNode[]): void {
    for (const ambush of this.ambushes) {
      if (ambush.moment !== moment) continue;
      this.ambushes.delete(ambush);
      const spring = () => {
        if (!this.isOver) this.host.logger.debug({}, `(in wait for ${moment})`);
        ambush.spring(nodes);
      };
      if (this.dice.oneIn(4)) this.host.clock.after(this.dice.between(1, 10), spring);
      else this.host.clock.endOfTurn(spring);
      return;
    }
  }

  /** Gives the way to end the fault early, if it has struck. */
  private strike(node: ClusterNode, name = this.dice.pick(this.mix), durationMs = this.drawDurationMs()) {
    if (this.isOver || this.active.size >= MAX_ACTIVE_FAULTS) return undefined;
    const undo = (FAULTS[name] as Fault)(node, this.scene);
    if (undo === undefined) return undefined;
    this.struck.push(name);
    this.host.logger.debug({}, `(fault: ${name}, node ${node.id}, ${durationMs} ms)`);
    const end = () => {
      if (this.active.delete(end)) undo();
    };
    this.active.add(end);
    this.host.clock.after(durationMs, end);
    return end;
  }

  /** Too short to be noticed, about as long as a timeout, or longer than all of them. */
  private drawDurationMs(): number {
    const { sessionTimeoutMs } = this.plan;
    return this.dice.between(1, this.dice.pick([30, 300, sessionTimeoutMs, sessionTimeoutMs + 1500]));
  }
}
