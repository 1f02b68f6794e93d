import type { Clock } from './clock.ts';
import type { Logger } from './logger.ts';

const MAX_KINDS = 64;

interface Tally {
  count: number;
  last: string;
}

/**
 * A `warn` for what strangers can cause at will. In each window it passes the first `burst` lines of a kind, and
 * then sums up the rest in one, so that a flood of one cause neither fills the disk nor hides another.
 */
export function guardAgainstFlood(
  { clock, logger }: { readonly clock: Clock; readonly logger: Logger },
  { burst, windowMs }: { readonly burst: number; readonly windowMs: number },
): { readonly warn: Logger['warn']; readonly close: () => void } {
  const tallies = new Map<string, Tally>();
  let window: { cancel(): void } | undefined;

  function endWindow(): void {
    window?.cancel();
    window = undefined;
    for (const { count, last } of tallies.values()) {
      const omitted = count - burst;
      if (omitted > 0) logger.warn({ omitted }, `${omitted} more like this were not logged: ${last}`);
    }
    tallies.clear();
  }

  return {
    warn(fields, message) {
      window ??= clock.after(windowMs, endWindow);
      const own = kindOf(message);
      const kind = tallies.has(own) || tallies.size < MAX_KINDS ? own : '';
      const tally = { count: (tallies.get(kind)?.count ?? 0) + 1, last: message };
      tallies.set(kind, tally);
      if (tally.count <= burst) logger.warn(fields, message);
    },
    close: endWindow,
  };
}

/** Without what varies: quoted text, addresses and numbers. */
function kindOf(message: string): string {
  return message.replaceAll(/"(?:[^"\\]|\\.)*"|\[[\w:.%]*\]|\d+/g, '');
}
