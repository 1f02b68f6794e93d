import { join } from 'node:path';
import { Contender } from '../contender.ts';
import { timeDevStart } from '../dev-start.ts';
import type { Load } from '../load.ts';
import type { ComparisonPlan } from '../plan.ts';
import type { Row } from '../rows.ts';
import type { Side, Trial } from './results.ts';
import { atRest, bareTrial, Trials } from './trials.ts';

/** Rows with the same answer can share a cluster. Undefined is a row that needs no standing one. */
export function clusterOf({ kind, brokers, durability }: Row): string | undefined {
  if (kind === 'start' || kind === 'bare loop') return undefined;
  return `${brokers} ${durability === 'ledger' ? 'bookies' : 'brokers'}`;
}

/** One side of a comparison, and the cluster that it keeps from row to row. */
export class Entrant {
  private standing: { readonly contender: Contender; readonly serves: string } | undefined;
  private trials: Trials | undefined;

  constructor(
    readonly side: Side,
    private readonly load: Load,
    private readonly plan: ComparisonPlan,
  ) {}

  get isUp(): boolean {
    return this.standing !== undefined;
  }

  /** Ledger topics are Lograft's alone. */
  takesPartIn(row: Row): boolean {
    if (row.kind === 'bare loop') return this.side === 'bare';
    return this.side !== 'bare' && !(this.side === 'kafka' && row.durability === 'ledger');
  }

  /** A profile is of one row, so a profiled cluster serves no second. */
  async stopUnlessFitFor(row: Row): Promise<void> {
    const isProfiled = this.plan.profileDirectory !== undefined && this.side !== 'kafka';
    if (isProfiled || this.standing?.serves !== clusterOf(row)) await this.stop();
  }

  async begin(row: Row): Promise<void> {
    const serves = clusterOf(row);
    if (serves === undefined) return;
    if (this.standing === undefined) {
      const contender = await this.prepare(row);
      this.standing = { contender, serves };
      await contender.explaining(contender.start());
    }
    this.trials = new Trials(this.standing.contender, row, { scale: this.plan.scale, isMetered: true });
  }

  trial(row: Row): Promise<Trial> {
    const { standing, trials } = this;
    if (standing !== undefined && trials !== undefined) return standing.contender.explaining(trials.run());
    return row.kind === 'bare loop' ? bareTrial(this.load, row) : this.timeStart(row);
  }

  async finish(): Promise<void> {
    if (this.trials !== undefined) await this.standing?.contender.explaining(this.trials.finish());
    this.trials = undefined;
  }

  async cpuSeconds(): Promise<number> {
    return (await this.standing?.contender.usage())?.cpuSeconds ?? 0;
  }

  async stop(): Promise<void> {
    const { standing } = this;
    this.standing = this.trials = undefined;
    await standing?.contender.destroy();
  }

  private async timeStart(row: Row): Promise<Trial> {
    const contender = await this.prepare(row);
    const ready = await contender
      .explaining(contender.start().then((seconds) => atRest(contender, seconds)))
      .finally(() => contender.destroy());
    return { ready: { ...ready, devSeconds: this.side === 'lograft' ? await timeDevStart() : undefined } };
  }

  private prepare(row: Row): Promise<Contender> {
    const { side, plan } = this;
    return Contender.prepare(this.load, side === 'kafka' ? 'kafka' : 'lograft', row.brokers, {
      hasTls: plan.rows.some((other) => other.isTls && clusterOf(other) === clusterOf(row)),
      hasBookies: row.durability === 'ledger',
      checkout: side === 'other' ? plan.otherCheckout : undefined,
      profilePrefix: plan.profileDirectory && join(plan.profileDirectory, `${row.name}-${side}`),
    });
  }
}
