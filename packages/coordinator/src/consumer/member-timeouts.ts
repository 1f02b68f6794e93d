import type { Timer } from '@lograft/host';
import type { GroupContext } from '../group.ts';

/** One kind of timeout: at most one is running for each member. */
export class MemberTimeouts {
  private readonly timers = new Map<string, Timer>();

  constructor(
    private readonly context: Pick<GroupContext, 'after'>,
    private readonly expire: (memberId: string, timeoutMs: number) => void,
  ) {}

  restart(memberId: string, timeoutMs: number): void {
    this.cancel(memberId);
    this.startUnlessRunning(memberId, timeoutMs);
  }

  startUnlessRunning(memberId: string, timeoutMs: number): void {
    if (this.timers.has(memberId)) return;
    const timer = this.context.after(Math.max(0, timeoutMs), () => {
      this.timers.delete(memberId);
      this.expire(memberId, timeoutMs);
    });
    this.timers.set(memberId, timer);
  }

  cancel(memberId: string): void {
    this.timers.get(memberId)?.cancel();
    this.timers.delete(memberId);
  }
}
