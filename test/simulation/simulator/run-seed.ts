// One run: found a cluster, load it, break it, heal it, and judge it.
import { OFFSETS_TOPIC } from '@lograft/coordinator';
import { messageOf } from '@lograft/host';
import { Cluster } from '../cluster.ts';
import { invariants } from '../invariants/index.ts';
import { alterTopic, deleteRecords } from './administrators.ts';
import { consumeWithClient } from './consumers.ts';
import { Dice } from './dice.ts';
import { Figures } from './figures.ts';
import { createInternalTopic } from './group-outsiders.ts';
import { Group } from './group.ts';
import { repeatFencedAdds } from './ledgers/late-adds.ts';
import { administerLedgers } from './ledgers/ledger-administrator.ts';
import { unrepaired } from './ledgers/ledger-health.ts';
import { delayTransactionPeers } from './late-peers.ts';
import { movePartitions } from './mover.ts';
import { Nemesis } from './nemesis.ts';
import { Observer } from './observer.ts';
import { drawPlan } from './plan.ts';
import { produceOnce, producePipelined, produceStubbornly, produceWithClient } from './producers.ts';
import { pollLatestOffset, readAtRandom, readToEnd } from './readers.ts';
import { churnTopic, createTopics } from './topics.ts';
import { createTransactionTopics, Transactions } from './transactions.ts';
import { Violation } from './watcher.ts';
import { Workload } from './workload.ts';

/** For each step that a healed cluster must make. The longest timeout of a node is a third of this. */
const PROGRESS_MS = 30_000;
const STRANDED_MS = 4000;

export interface Failure {
  /** Undefined if the simulator itself failed. */
  readonly invariant: string | undefined;
  readonly detail: string;
}

export interface SeedResult {
  readonly seed: number;
  readonly failure: Failure | undefined;
  readonly traceHash: string;
  /** The plan and the last lines of the log. Only if the run failed, or the trace was asked for. */
  readonly trace: string | undefined;
  readonly acknowledgedBatches: number;
  readonly faults: readonly string[];
  readonly leaderChanges: number;
  readonly events: number;
  readonly simulatedMs: number;
  readonly rarePaths: Readonly<Record<string, number>>;
}

export async function runSeed(seed: number, { wantsTrace = false } = {}): Promise<SeedResult> {
  const plan = drawPlan(seed);
  const cluster = new Cluster(plan.shape);
  cluster.world.network.splitsOneIn = plan.splitsOneIn;
  const observer = new Observer(cluster, plan.stakes !== 'no loss');
  for (const invariant of invariants) observer.add(invariant.name, invariant.watch(observer));
  const figures = new Figures(observer);
  const workload = new Workload(plan, observer);
  if (plan.transactions) delayTransactionPeers(workload);
  const nemesis = new Nemesis(plan, observer);
  const failure = await play(workload, nemesis).then(() => undefined, explain);

  const { trace, nowMs } = cluster.world;
  const isTraced = wantsTrace || failure !== undefined;
  return {
    seed,
    failure,
    traceHash: trace.hash,
    trace: isTraced ? `${JSON.stringify(plan)}\n${trace.tail(Infinity)}` : undefined,
    acknowledgedBatches: figures.acknowledgedBatches,
    faults: nemesis.struck,
    leaderChanges: figures.leaderChanges,
    events: trace.eventCount,
    simulatedMs: nowMs,
    rarePaths: figures.rarePaths,
  };
}

async function play(workload: Workload, nemesis: Nemesis): Promise<void> {
  const { cluster, observer, plan } = workload;
  const demand = async (
    obstacle: () => string | undefined,
    hook: `on${'' | 'Group' | 'Repair' | 'Transaction'}Stall` = 'onStall',
  ) => {
    const deadlineMs = cluster.world.nowMs + PROGRESS_MS;
    while (obstacle() !== undefined && cluster.world.nowMs < deadlineMs) await cluster.advance(50);
    const awaited = obstacle();
    if (awaited !== undefined) observer.tell(hook, awaited);
    observer.throwIfViolated();
  };
  const busyClient = () => workload.unfinished.map((name) => `${name} has not finished`)[0];
  const unsettled = () => cluster.unsettled() ?? missingVoter(cluster);

  nemesis.disturbFounding();
  workload.launch('creator', createTopics);
  if (plan.group)
    workload.launch('finder', (actor) =>
      createInternalTopic(actor, OFFSETS_TOPIC, plan.group!.offsetsTopicSettings),
    );
  if (plan.transactions)
    workload.launch('finder', (actor) => createTransactionTopics(actor, plan.transactions!));
  await demand(busyClient);

  launchClients(workload);
  const group = plan.group && new Group(workload, plan.group);
  const transactions = plan.transactions && new Transactions(workload, plan.transactions);
  nemesis.begin();
  await cluster.advance(plan.faultsLastMs);
  nemesis.heal();
  workload.isOver = true;
  // A ledger that has lost too many copies may never be served again. All that is promised is that nothing false is.
  if (nemesis.hasStrandedLedgers) return cluster.advance(STRANDED_MS);
  await demand(() => unsettled() ?? busyClient());
  await demand(() => transactions?.hanging(), 'onTransactionStall');

  workload.launch('last-client', async (actor) => {
    for (const partition of workload.partitions) {
      while (!(await produceOnce(actor, partition))) await actor.pause(100);
      if (transactions?.isOutput(partition) !== true) await readToEnd(actor, partition);
    }
    await transactions?.drain(actor);
  });
  await demand(() => unsettled() ?? busyClient());
  if (plan.transactions?.pipeline) {
    await demand(() => transactions!.hanging(), 'onTransactionStall');
    workload.launch('last-reader', (actor) => transactions!.readOutput(actor));
    await demand(busyClient);
  }
  await demand(() => group?.unsettled(), 'onGroupStall');
  await demand(() => unrepaired(observer), 'onRepairStall');
  await demand(
    () => unsettled() ?? unrepaired(observer) ?? unfinishedSwap(observer) ?? unfinishedRemoval(cluster),
  );
  observer.tell('atEnd', workload.history);
  observer.throwIfViolated();
}

function launchClients(workload: Workload): void {
  const dice = new Dice(workload.cluster.world.random, 'clients');
  const { scratchTopic, cleanedTopic, ledgers, transactions, moves } = workload.plan;
  workload.launch('producer', (actor) => produceWithClient(actor, 'all'));
  workload.launch('pipeliner', producePipelined);
  workload.launch('reader', readAtRandom);
  // It may store a record twice, which would then be transformed twice.
  if (dice.oneIn(2) && !transactions)
    workload.launch('hasty', (actor) => produceWithClient(actor, dice.pick([0, 1, 1])));
  if (dice.oneIn(2)) workload.launch('stubborn', produceStubbornly);
  if (dice.oneIn(2)) workload.launch('consumer', consumeWithClient);
  if (dice.oneIn(3)) workload.launch('poller', pollLatestOffset);
  if (scratchTopic !== undefined) workload.launch('churner', (actor) => churnTopic(actor, scratchTopic));
  if (ledgers) workload.launch('ghost', repeatFencedAdds);
  if (ledgers && !dice.oneIn(3)) workload.launch('operator', (actor) => administerLedgers(actor, ledgers));
  if (moves) workload.launch('mover', (actor) => movePartitions(actor, moves));
  if (cleanedTopic === undefined) return;
  if (dice.oneIn(2)) workload.launch('deleter', (actor) => deleteRecords(actor, cleanedTopic));
  if (dice.oneIn(3)) workload.launch('alterer', (actor) => alterTopic(actor, cleanedTopic));
}

/** The files are read at the end, and during a swap they are not those that the log lists. */
function unfinishedSwap({ partitions }: Observer): string | undefined {
  const swapping = partitions.find(
    ({ isDeleted, assignedCopies }) =>
      !isDeleted &&
      assignedCopies.some(({ contents }) => contents.segments.some(({ isRetired }) => isRetired)),
  );
  return swapping && `${swapping.name} is being compacted`;
}

function unfinishedRemoval({ brokers }: Cluster): string | undefined {
  const busy = brokers.find(
    ({ run }) => run!.node!['broker']!['replicas']['around'].store['lastChanges'].size > 0,
  );
  return busy && `broker ${busy.id} is opening or deleting a log`;
}

function missingVoter({ controller, voters, nodes }: Cluster): string | undefined {
  const down = nodes.find(({ run }) => run === undefined);
  if (down !== undefined) return `node ${down.id} is down`;
  const directoryIds = controller?.raft?.log.voters.map(({ directoryId }) => directoryId) ?? [];
  const missing = voters.find(
    ({ raft }) => !directoryIds.includes(raft?.['settings'].self.directoryId ?? ''),
  );
  return missing && `node ${missing.id} has no vote`;
}

/** The world wraps what a check or a machine throws. */
function explain(error: unknown): Failure {
  const cause = error instanceof Error && !(error instanceof Violation) ? (error.cause ?? error) : error;
  if (cause instanceof Violation) return { invariant: cause.invariant, detail: cause.message };
  return { invariant: undefined, detail: (cause instanceof Error && cause.stack) || messageOf(cause) };
}
