import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin } from '@lograft/client/node';
import { formatEndpoint, OperatorError } from '@lograft/host';
import { MAX_INT } from '../flags.ts';
import { readId } from '../ledgers/arguments.ts';
import { printable, printLines, tell } from '../output.ts';
import { report } from '../report.ts';
import { hasCode, withAdmin } from '../with-admin.ts';
import type { ReplaceVoterFlags, VoterFlags } from './flags.ts';
import { planVoters, type Step, type Wish } from './voter-plan.ts';

const POLL_INTERVAL_MS = 250;
const DEFAULT_WAIT_SECONDS = 60;
/** A plan has two at most. The rest allow for a voter that changes its disk meanwhile. */
const MAX_STEPS = 6;

export function addVoter(idText: string, flags: VoterFlags): Promise<void> {
  return change({ addId: readId('lograft cluster add-voter', idText, MAX_INT) }, flags);
}

export function removeVoter(idText: string, flags: VoterFlags): Promise<void> {
  return change({ removeId: readId('lograft cluster remove-voter', idText, MAX_INT) }, flags);
}

export function replaceVoter(idText: string, flags: ReplaceVoterFlags): Promise<void> {
  const removeId = readId('lograft cluster replace-voter', idText, MAX_INT);
  if (flags.with === undefined) throw new OperatorError('lograft cluster replace-voter needs --with ID.');
  return change({ removeId, addId: flags.with }, flags);
}

function change(wish: Wish, flags: VoterFlags): Promise<void> {
  return withAdmin(flags, (admin) => (flags.execute ? execute : preview)(admin, wish, flags));
}

async function preview(admin: Admin, wish: Wish, flags: VoterFlags): Promise<void> {
  const plan = planVoters(await admin.describeHealth(), wish);
  if (!plan.ok) throw new OperatorError(plan.reason);
  const { steps, voterIds } = plan;
  await report(flags, { isExecuted: false, steps, voterIds }, () =>
    steps.length === 0
      ? ['Nothing to change.', summary(voterIds, 'are')]
      : [
          ...steps.map((step) => lineOf(step.action === 'add' ? 'Add' : 'Remove', step)),
          summary(voterIds, 'will be'),
          'Add --execute to do it.',
        ],
  );
}

async function execute(admin: Admin, wish: Wish, flags: VoterFlags): Promise<void> {
  const deadlineMs = performance.now() + (flags.wait ?? DEFAULT_WAIT_SECONDS) * 1000;
  const steps: Step[] = [];
  for (let toldReason: string | undefined; steps.length <= MAX_STEPS;) {
    const plan = planVoters(await admin.describeHealth(), wish);
    if (!plan.ok) {
      // Once it has begun, a node that seems to be missing is more likely looking for a new controller.
      if (!(plan.mayPass || steps.length > 0) || performance.now() >= deadlineMs)
        throw new OperatorError(plan.reason);
      if (plan.reason !== toldReason) await tell(`Waiting: ${plan.reason}`);
      toldReason = plan.reason;
      await sleep(POLL_INTERVAL_MS);
      continue;
    }
    const { voterIds } = plan;
    const [step] = plan.steps;
    if (step === undefined) {
      const lines = [...(steps.length === 0 ? ['Nothing to change.'] : []), summary(voterIds, 'are')];
      return report(flags, { isExecuted: true, steps, voterIds }, () => lines);
    }
    await take(admin, step);
    steps.push(step);
    if (!flags.json) await printLines([lineOf(step.action === 'add' ? 'Added' : 'Removed', step)]);
  }
  throw new OperatorError('Someone else keeps changing the voters.');
}

async function take(admin: Admin, step: Step): Promise<void> {
  try {
    await (step.action === 'add' ? admin.addRaftVoter(step) : admin.removeRaftVoter(step));
  } catch (error) {
    // An earlier attempt may have done it, and the next plan shows whether it has.
    if (!hasCode(error, 'DUPLICATE_VOTER') && !hasCode(error, 'VOTER_NOT_FOUND')) throw error;
  }
}

function lineOf(verb: string, step: Step): string {
  return printable(`${verb} voter ${step.nodeId} at ${formatEndpoint(step)}.`);
}

function summary(voterIds: readonly number[], verb: string): string {
  const spareCount = Math.floor((voterIds.length - 1) / 2);
  return `The voters ${verb} ${voterIds.join(', ')}, of which ${spareCount || 'none'} may be down.`;
}
