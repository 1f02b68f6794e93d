import { type Host, sleep } from '@lograft/host';
import { type ChangeVoter, type InspectNodes, judgeVoterChange } from '@lograft/metadata';
import { type Refusal, refusal, type RequestOf, type ResponseInput } from '@lograft/protocol';
import { NotLeaderError, type QuorumStatus, type RaftNode } from '@lograft/raft';
import { decided, type Decision } from './decision.ts';
import { NOT_CONTROLLER } from './decision-queue.ts';
import { NodeInspector, type Report } from './node-inspector.ts';

/** A controller that has just taken office has yet to hear from some nodes that are up. */
const SECOND_LOOK_MS = 250;

type Change = RequestOf<typeof ChangeVoter>;
type Replica = QuorumStatus['voters'][number] & { readonly isVoter: boolean; readonly report: Report | null };
type Inspection = QuorumStatus & { readonly replicas: readonly Replica[] };

/** The controller's dealings with Raft's own members: it finds out how they are, and changes who votes. */
export class QuorumOffice {
  private readonly inspector: NodeInspector;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'fail'>,
    private readonly raft: RaftNode,
  ) {
    this.inspector = new NodeInspector(host);
  }

  /** Once it has answered, the state machine holds all that was committed before the call. */
  confirm(): Promise<Decision> {
    return asDecision(this.raft.confirmLeadership());
  }

  async inspect(): Promise<Decision<ResponseInput<typeof InspectNodes>>> {
    const reply = this.combine(await this.askNodes());
    return reply === undefined ? NOT_CONTROLLER : { ok: true, records: [], reply };
  }

  /** `checkRights` is asked again in the step that decides. After NOT_CONTROLLER the broker asks again. */
  async change(
    change: Change,
    checkRights: () => Refusal | undefined,
    onCommitted: () => void,
    isFirstLook = true,
  ): Promise<Decision> {
    const { raft } = this;
    const denial = checkRights();
    if (denial !== undefined) return denial;
    const inspection = this.combine(await this.askNodes());
    if (inspection === undefined) return NOT_CONTROLLER;
    const verdict = checkRights() ?? judge(inspection, change);
    if (verdict?.ok === false && isFirstLook && verdict.error === 'INVALID_REQUEST') {
      await sleep(this.host.clock, SECOND_LOOK_MS);
      return this.change(change, checkRights, onCommitted, false);
    }
    if (verdict !== undefined) return verdict;
    if (change.isRemoval && change.nodeId === inspection.leaderId) {
      await raft.handOver();
      return NOT_CONTROLLER;
    }
    const outcome = await asDecision(change.isRemoval ? raft.removeVoter(change) : raft.addVoter(change));
    if (outcome.ok) onCommitted();
    return outcome;
  }

  close(): void {
    this.inspector.close();
  }

  /** Undefined unless a majority still follows afterwards: one that is cut off would report all others as down. */
  private async askNodes(): Promise<(Report | null)[] | undefined> {
    const { voters = [], observers = [] } = this.raft.describe() ?? {};
    const live = [...voters, ...observers].filter(({ isLive }) => isLive);
    const reports = await Promise.all(live.map((replica) => this.inspector.ask(replica)));
    return (await this.confirm()).ok ? reports : undefined;
  }

  /** Undefined while a change of voters is uncommitted, since it may yet be undone. */
  private combine(reports: readonly (Report | null)[] | undefined): Inspection | undefined {
    const status = this.raft.describe();
    if (reports === undefined || status === undefined || status.votersIndex > status.commitIndex)
      return undefined;
    const replicas = [...status.voters, ...status.observers]
      .map((replica) => {
        const report = reports.find((each) => each?.directoryId === replica.directoryId) ?? null;
        // A node that is shutting down keeps up to the last, and one that is starting may yet fail to.
        const isCaughtUp = replica.isCaughtUp && report?.isReady === true;
        return { ...replica, isVoter: status.voters.includes(replica), isCaughtUp, report };
      })
      .sort((a, b) => a.nodeId - b.nodeId);
    return { ...status, replicas };
  }
}

/** The answer, or undefined if the change is to be made. */
function judge({ replicas, votersIndex }: Inspection, change: Change): Decision | undefined {
  const { isRemoval, nodeId, directoryId, ports, seenIndex } = change;
  const named = replicas.find((each) => each.nodeId === nodeId && each.directoryId === directoryId);
  if (votersIndex > seenIndex) {
    const isDone = (named?.isVoter ?? false) !== isRemoval;
    return isDone ? decided([]) : refusal('REQUEST_TIMED_OUT', 'Another change of voters came first.');
  }
  const members = replicas.flatMap(({ report, ...replica }) => {
    if (report === null) return replica.isVoter ? { ...replica, isController: true } : [];
    return { ...replica, isController: report.isController };
  });
  const verdict = judgeVoterChange(members, change);
  if (verdict !== undefined || isRemoval || named === undefined || ports.includes(named.endpoint.port))
    return verdict;
  return refusal(
    'INVALID_REQUEST',
    `The controller listener of node ${nodeId} is on port ${named.endpoint.port}.`,
  );
}

async function asDecision(step: Promise<void>): Promise<Decision> {
  try {
    await step;
    return decided([]);
  } catch (error) {
    if (error instanceof NotLeaderError) return NOT_CONTROLLER;
    throw error;
  }
}
