// Prometheus's text format, a line at a time. prom-client builds every series in one turn of the event loop, which
// for 10,000 partitions takes over 100 ms.
import type { Labels, Metric } from './metric.ts';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

export interface Origin<Source> {
  readonly source: Source;
  /** Put on each of its series. */
  readonly labels: Labels;
  mayDescribe(type: 'TOPIC' | 'GROUP', name: string): boolean;
}

/** A hidden series gives an empty string, so that a reader who paces itself by lines is not held up by many. */
export function* linesOf<Source>(
  { name, type, help, samples }: Metric<Source>,
  origins: readonly Origin<Source>[],
): Generator<string> {
  let heading = `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
  for (const origin of origins) {
    for (const [labels, value, suffix = ''] of samples(origin.source)) {
      if (isHidden(labels, origin)) {
        yield '';
        continue;
      }
      const text = value === Infinity ? '+Inf' : value;
      yield `${heading}${name}${suffix}${formatLabels(origin.labels, labels)} ${text}\n`;
      heading = '';
    }
  }
}

function isHidden({ topic, group }: Labels, origin: Pick<Origin<unknown>, 'mayDescribe'>): boolean {
  return (
    (topic !== undefined && !origin.mayDescribe('TOPIC', String(topic))) ||
    (group !== undefined && !origin.mayDescribe('GROUP', String(group)))
  );
}

function formatLabels(...sets: Labels[]): string {
  let text = '';
  for (const labels of sets) for (const name in labels) text += `,${name}="${escape(labels[name] ?? '')}"`;
  return text === '' ? '' : `{${text.slice(1)}}`;
}

function escape(value: string | number): string | number {
  return typeof value === 'number' ? value : value.replaceAll(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
}
