import type { Host } from '@lograft/host';
import { type Operation, quote, type ResourceType, type Subject } from '@lograft/metadata';

const WINDOW_MS = 10_000;
const MAX_LINES_PER_WINDOW = 20;

/** Clients repeat what was refused, so each denial is logged once in a window, and only so many are. */
export class DenialLog {
  private readonly logged = new Set<string>();
  private windowEndMs = -Infinity;
  private omittedCount = 0;

  constructor(private readonly host: Pick<Host, 'clock' | 'logger'>) {}

  add(
    apiName: string,
    { principal, address }: Subject,
    operation: Operation,
    type: ResourceType,
    name: string,
  ): void {
    const nowMs = this.host.clock.monotonicMs();
    if (nowMs >= this.windowEndMs) {
      this.windowEndMs = nowMs + WINDOW_MS;
      this.logged.clear();
    }
    const line =
      this.logged.size < MAX_LINES_PER_WINDOW
        ? `Denied ${apiName} to ${quote(principal)} at ${address}, who lacks ${operation} on ${type} ${quote(name)}`
        : undefined;
    if (line === undefined || this.logged.has(line)) {
      this.omittedCount += 1;
      return;
    }
    this.logged.add(line);
    const omitted =
      this.omittedCount > 0 ? ` (and ${this.omittedCount} denials before it were not logged)` : '';
    this.omittedCount = 0;
    this.host.logger.warn({}, line + omitted);
  }
}
