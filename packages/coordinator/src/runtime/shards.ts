import { Condition } from '@lograft/host';
import { effectiveMinInsync, type Image, replicationFactorOf, type TopicState } from '@lograft/metadata';
import type { Partitions } from '@lograft/partition';
import { type Refusal, refusal } from '@lograft/protocol';
import { type MachineKind, NOT_COORDINATOR, Shard, type ShardHost, type StateMachine } from './shard.ts';

/** Most loads are over sooner than a client would ask again, and some clients log each refusal as an error. */
const LOAD_WAIT_MS = 2000;
const RELOAD_PAUSE_MS = 500;
const LOADING = refusal('COORDINATOR_LOAD_IN_PROGRESS', 'The coordinator is still loading its state.');

export interface Surroundings {
  readonly nodeId: number;
  readonly image: Image;
  readonly partitions: Pick<Partitions, 'led'>;
}

/** One leader epoch of one partition. It outlasts a shard that has to be loaded again. */
interface Lead<Machine extends StateMachine> {
  readonly topicId: string;
  readonly leaderEpoch: number;
  shard?: Shard<Machine>;
}

/** Kafka's rule, which tools rely on: the absolute value of Java's `String.hashCode`, or 0 if it has none. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return (Math.abs(hash) % 2 ** 31) % partitionCount;
}

/** Keeps a shard for each partition of an internal topic that this broker leads. */
export class Shards<Machine extends StateMachine> {
  private readonly leads = new Map<number, Lead<Machine>>();
  private readonly changed: Condition;
  private isRunning = false;

  constructor(
    private readonly host: ShardHost,
    private readonly around: Surroundings,
    private readonly topicName: string,
    private readonly kind: MachineKind<Machine>,
  ) {
    this.changed = new Condition(host.clock);
  }

  private get topic(): TopicState | undefined {
    return this.around.image.topicNamed(this.topicName);
  }

  /** Once the broker's logs are open. */
  start(): void {
    this.isRunning = true;
    this.onMetadataChange();
  }

  onMetadataChange(): void {
    const states = this.isRunning ? (this.topic?.partitions ?? []) : [];
    for (const [index, lead] of this.leads) {
      if (states[index]?.topicId === lead.topicId && states[index].leaderEpoch === lead.leaderEpoch) continue;
      this.leads.delete(index);
      lead.shard?.end();
    }
    for (const { topicId, index, leader, leaderEpoch } of states) {
      if (leader !== this.around.nodeId || this.leads.has(index)) continue;
      const lead = { topicId, leaderEpoch };
      this.leads.set(index, lead);
      this.keepLoaded(index, lead).catch(this.host.fail);
    }
    this.changed.notify();
  }

  active(): Shard<Machine>[] {
    return [...this.leads.values()].flatMap(({ shard }) => (shard?.isActive ? shard : []));
  }

  /** What every shard has to list, once none is loading. */
  async collect<Item>(list: (machine: Machine) => Item[]): Promise<Item[] | Refusal> {
    const isLoaded = await this.changed.until(() => this.active().length === this.leads.size, LOAD_WAIT_MS);
    if (!isLoaded) return LOADING;
    const lists = await Promise.all(
      this.active().map((shard) => shard.request<Item[]>((reply) => reply(list(shard.machine)))),
    );
    // A shard that has just moved is listed by its new broker.
    const failure = lists.find((each): each is Refusal => 'ok' in each && each !== NOT_COORDINATOR);
    return failure ?? lists.flatMap((each) => ('ok' in each ? [] : each));
  }

  /** By a key, or by its partition's index. Waits briefly for a load, and for news of a topic just created. */
  find(key: string | number): Shard<Machine> | Refusal | Promise<Shard<Machine> | Refusal> {
    const isSettled = (): boolean => this.topic !== undefined && this.findNow(key) !== LOADING;
    if (isSettled()) return this.findNow(key);
    return this.changed.until(isSettled, LOAD_WAIT_MS).then(() => this.findNow(key));
  }

  indexFor(key: string): number {
    return partitionFor(key, this.topic?.partitions.length ?? 1);
  }

  close(): void {
    this.isRunning = false;
    this.onMetadataChange();
    this.changed.close();
  }

  private hasEnoughReplicas(index: number): boolean {
    const { topic } = this;
    const state = topic?.partitions[index];
    if (topic === undefined || state === undefined) return false;
    const { defaultMinInsyncReplicas } = this.around.image;
    return (
      state.isr.length >=
      effectiveMinInsync(topic.settings, defaultMinInsyncReplicas, replicationFactorOf(state))
    );
  }

  private findNow(key: string | number): Shard<Machine> | Refusal {
    const lead = this.leads.get(typeof key === 'number' ? key : this.indexFor(key));
    if (lead === undefined) return NOT_COORDINATOR;
    return lead.shard?.isActive ? lead.shard : LOADING;
  }

  private async keepLoaded(index: number, lead: Lead<Machine>): Promise<void> {
    const isOver = (): boolean => this.leads.get(index) !== lead;
    while (!isOver()) {
      const partition = await this.around.partitions.led(lead.topicId, index);
      if (isOver()) return;
      if (partition?.leaderEpoch === lead.leaderEpoch) {
        lead.shard = new Shard(this.host, `${this.topicName}-${index}`, partition, this.kind, () =>
          this.hasEnoughReplicas(index),
        );
        await lead.shard.load();
        this.changed.notify();
        await lead.shard.ended;
      }
      await this.changed.until(isOver, RELOAD_PAUSE_MS);
    }
  }
}
