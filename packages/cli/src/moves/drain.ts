// Taking a node out of the cluster: first its replicas and ledgers, and once it has stopped, its registration.
import type { Admin, BookieDescription, ClusterHealth } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { MAX_INT } from '../flags.ts';
import { readId } from '../ledgers/arguments.ts';
import { emptyBookie } from '../ledgers/bookies.ts';
import { counted } from '../progress.ts';
import { report } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import { carryOut, change, type Run } from './change.ts';
import type { ChangeFlags, UnregisterFlags } from './flags.ts';
import type { Layout, Partition } from './plan/layout.ts';
import { planMoves } from './plan/plan.ts';
import { excusing, survey } from './survey.ts';

/** A registered broker gets its share of the topics that are made while it is being drained. */
const MAX_FURTHER_PLANS = 10;

export function drain(idText: string, flags: ChangeFlags, interrupt: AbortSignal): Promise<void> {
  const brokerId = readId('lograft cluster drain', idText, MAX_INT);
  return withAdmin(flags, async (admin) => {
    const [layout, bookie] = await Promise.all([survey(admin), findBookie(admin, brokerId)]);
    const broker = layout.brokers.find(({ id }) => id === brokerId);
    if (broker === undefined && bookie === undefined && heldBy(brokerId, layout).length === 0)
      throw unknownBroker(brokerId, layout);
    const isBookieDue = bookie !== undefined && (!bookie.isDecommissioned || bookie.ledgerCount > 0);
    if (isBookieDue) await checkBookie(admin, bookie);

    const run = { admin, flags, interrupt };
    await change(
      run,
      layout,
      { kind: 'drain', brokerId },
      {
        intent: isBookieDue
          ? `Would decommission bookie ${brokerId}, which has ${counted(bookie.ledgerCount, 'ledger')}.`
          : undefined,
        facts: { bookie: bookie && { id: bookie.id, ledgerCount: bookie.ledgerCount } },
        async run() {
          if (isBookieDue) await emptyBookie(admin, brokerId);
          await drainNewcomers(run, brokerId);
          const vote = voteLines(await findHealth(admin), brokerId);
          if (broker === undefined) return [`Node ${brokerId} is drained.`, ...vote];
          const stop = vote.length > 0 ? 'Once it has no vote, stop it' : 'Stop it';
          const next = `${broker.isLive ? `${stop}, and then` : 'If it is gone for good,'} run lograft cluster unregister ${brokerId}.`;
          return [`Broker ${brokerId} is drained. ${next}`, ...vote];
        },
      },
    );
  });
}

async function drainNewcomers(run: Run, brokerId: number): Promise<void> {
  for (let planCount = 0; planCount < MAX_FURTHER_PLANS; planCount += 1) {
    const moves = planMoves(await survey(run.admin), { kind: 'drain', brokerId });
    if (moves.length === 0) return;
    await carryOut(run, moves);
  }
  throw new OperatorError(
    `Broker ${brokerId} keeps getting new partitions. Run this again when fewer are being made.`,
  );
}

/** Refuses now what would otherwise fail, or wait for ever, only after the partitions have moved. */
async function checkBookie(admin: Admin, { id, isLive, ledgerCount }: BookieDescription): Promise<void> {
  await admin.decommissionBookie(id, { validateOnly: true });
  if (isLive || ledgerCount === 0) return;
  const { problems } = await admin.describeHealth();
  const [lost] = problems.find(({ code }) => code === 'LEDGERS_UNREADABLE')?.partitions ?? [];
  if (lost === undefined) return;
  throw new OperatorError(
    `The last copy of some records of topic ${lost.topic} may be on a bookie that is down. Start that bookie, or delete the topic.`,
  );
}

export function unregister(idText: string, flags: UnregisterFlags): Promise<void> {
  const brokerId = readId('lograft cluster unregister', idText, MAX_INT);
  return withAdmin(flags, async (admin) => {
    const [layout, bookie, health] = await Promise.all([
      survey(admin),
      findBookie(admin, brokerId),
      findHealth(admin),
    ]);
    const duty = dutyOf(heldBy(brokerId, layout).length, bookie);
    if (duty !== undefined)
      throw new OperatorError(`Node ${brokerId} ${duty}. Run lograft cluster drain ${brokerId} first.`);
    const broker = layout.brokers.find(({ id }) => id === brokerId);
    // One that the cluster remembers may have been unregistered by a run that was cut short.
    const knownIds = health ? [...health.departedNodeIds, ...health.nodes.map(({ id }) => id)] : [];
    if (broker === undefined && !knownIds.includes(brokerId)) throw unknownBroker(brokerId, layout);
    if (broker?.isLive) throw new OperatorError(`Broker ${brokerId} is running. Stop it first.`);
    // It was registered a moment ago, so this is the answer to a repeat.
    if (broker) await admin.unregisterBroker(brokerId).catch(excusing('BROKER_ID_NOT_REGISTERED'));
    await report(flags, { brokerId, isUnregistered: true }, () => [
      broker
        ? `Broker ${brokerId} is unregistered.`
        : `Nothing to change: node ${brokerId} is not a registered broker.`,
      ...voteLines(health, brokerId),
    ]);
  });
}

/** What a drain has yet to take from the node. Even an empty bookie would get new ledgers, and be reported as down. */
function dutyOf(replicaCount: number, bookie: BookieDescription | undefined): string | undefined {
  if (replicaCount > 0) return `still has ${counted(replicaCount, 'replica')}`;
  if (bookie === undefined) return undefined;
  if (bookie.ledgerCount > 0) return `still has ${counted(bookie.ledgerCount, 'ledger')}`;
  return bookie.isDecommissioned ? undefined : 'is still a bookie in service';
}

/** Neither command takes a vote away, and a voter that is stopped for good may cost the quorum. */
function voteLines(health: ClusterHealth | undefined, id: number): string[] {
  if (!health?.quorum.some(({ nodeId, isVoter }) => nodeId === id && isVoter)) return [];
  return [
    `Node ${id} is still a voter. Run lograft cluster replace-voter ${id} --with ID, or remove-voter ${id}.`,
  ];
}

/** Apache Kafka does not tell. */
function findHealth(admin: Admin): Promise<ClusterHealth | undefined> {
  return admin.describeHealth().catch(excusing('UNSUPPORTED_VERSION'));
}

/** Apache Kafka has none. */
async function findBookie(admin: Admin, nodeId: number): Promise<BookieDescription | undefined> {
  const bookies = await admin.describeBookies().catch(excusing('UNSUPPORTED_VERSION'));
  return bookies?.find(({ id }) => id === nodeId);
}

function heldBy(brokerId: number, { partitions }: Layout): Partition[] {
  return partitions.filter(
    ({ replicas, movingFrom }) => replicas.includes(brokerId) || movingFrom?.includes(brokerId),
  );
}

function unknownBroker(brokerId: number, { brokers }: Layout): OperatorError {
  return new OperatorError(
    `The cluster has no broker ${brokerId}; it has ${brokers.map(({ id }) => id).join(', ')}.`,
  );
}
