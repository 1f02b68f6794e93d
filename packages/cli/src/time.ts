import { expected } from './flags.ts';

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** Milliseconds since 1970 for an ISO 8601 date or time, if it is one. Without a zone it is UTC, as in Kafka's tools. */
export function parseDateTime(text: string): number | undefined {
  const [, date, time = '00:00', zone = 'Z'] = DATE_TIME.exec(text) ?? [];
  // `Date` would take 30 February as a day in March.
  if (date === undefined || !new Date(date).toJSON()?.startsWith(date)) return undefined;
  const timeMs = Date.parse(`${date}T${time}${zone.length === 3 ? `${zone}:00` : zone}`);
  return timeMs >= 0 ? timeMs : undefined;
}

/** A flag's reader for a moment: a date or time, a span before now such as `15m`, or milliseconds since 1970. */
export function readMoment(text: string): number {
  const [, count, unit = ''] = /^(\d{1,9})([smhd])$/.exec(text) ?? [];
  const unitMs = UNIT_MS[unit];
  if (unitMs !== undefined) return Math.max(0, Date.now() - Number(count) * unitMs);
  // Fewer digits are far more likely to be seconds, or a date without its dashes, than a time before 1973.
  if (/^\d{12,15}$/.test(text)) return Number(text);
  return (
    parseDateTime(text) ??
    expected('a time such as 2025-03-01T12:00:00Z, a span before now such as 15m, or milliseconds since 1970')
  );
}
