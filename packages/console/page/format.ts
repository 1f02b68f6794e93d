const WHOLE = new Intl.NumberFormat('en');
const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const LIST = new Intl.ListFormat('en-GB');
const UNKNOWN = '–';
const MAX_TEXT_LENGTH = 400;

type Figure = number | null | undefined;

export function number(value: Figure): string {
  return typeof value === 'number' ? WHOLE.format(value) : UNKNOWN;
}

export function roughly(value: number): string {
  return SHORT.format(value);
}

export function count(value: number, noun: string, plural = `${noun}s`): string {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

/** As in `broker 1` and `brokers 1, 2 and 3`. A long list is only counted. */
export function named(noun: string, ids: readonly number[]): string {
  if (ids.length > 6) return count(ids.length, noun);
  return `${noun}${ids.length === 1 ? '' : 's'} ${LIST.format(ids.map(String))}`;
}

export function size(bytes: Figure): string {
  if (typeof bytes !== 'number') return UNKNOWN;
  let scaled = bytes;
  for (const unit of ['B', 'kB', 'MB', 'GB', 'TB']) {
    if (scaled < 999.5) return `${Number(scaled.toFixed(unit === 'B' || scaled >= 100 ? 0 : 1))} ${unit}`;
    scaled /= 1000;
  }
  return `${scaled.toFixed(1)} PB`;
}

export function duration(ms: Figure): string {
  if (typeof ms !== 'number') return UNKNOWN;
  if (ms === 0) return '0 s';
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return `${number(Math.round(seconds / 86_400))} days`;
}

/** In the browser's zone, as in `2026-01-05 09:30:00.000`. A producer may send any number, or -1 for none. */
export function instant(ms: Figure): string {
  if (typeof ms !== 'number' || ms < 0) return UNKNOWN;
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? `${ms}` : local.toISOString().slice(0, -1).replace('T', ' ');
}

export function toTheSecond(ms: Figure): string {
  return instant(ms).replace(/\.\d+$/, '');
}

export function timeOfDay(ms: number): string {
  return toTheSecond(ms).slice(-8);
}

/** The offsets from `start` up to, and without, `end`. */
export function offsetRange(start: Figure, end: Figure): string {
  if (typeof start !== 'number') return UNKNOWN;
  if (typeof end !== 'number') return `from ${number(start)}`;
  if (end <= start) return 'none';
  return end === start + 1 ? number(start) : `${number(start)}–${number(end - 1)}`;
}

/** As a field for a date and time takes it. */
export function localTime(ms: number): string {
  return toTheSecond(ms).replace(' ', 'T');
}

export function shortened(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text;
}
