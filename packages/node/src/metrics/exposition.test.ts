import { Durations } from '@lograft/broker';
import { expect, test } from 'vitest';
import { linesOf } from './exposition.ts';
import { family, histogram, type Labels, type Metric } from './metric.ts';

function textOf(metric: Metric<null>, visible: readonly string[] = []): string {
  const mayDescribe = (type: string, name: string): boolean => visible.includes(`${type} ${name}`);
  return [...linesOf(metric, [{ source: null, labels: { node_id: 1 }, mayDescribe }])].join('');
}

const gauge = (...series: Labels[]): Metric<null> =>
  family('m', [], 'Help.', () => series.map((labels) => [labels, 1]));

test("a user's text cannot end its label or its line", () => {
  const group = 'a"} 7\nforged{x="\\';
  expect(textOf(gauge({ group }), [`GROUP ${group}`])).toBe(
    '# HELP m Help.\n# TYPE m gauge\nm{node_id="1",group="a\\"} 7\\nforged{x=\\"\\\\"} 1\n',
  );
});

test('a series needs the right to describe both its group and its topic', () => {
  const metric = gauge(
    { group: 'g', topic: 't' },
    { group: 'g', topic: 'u' },
    { group: 't', topic: 't' },
    { group: '' },
  );
  expect(textOf(metric, ['GROUP g', 'TOPIC t'])).toBe(
    '# HELP m Help.\n# TYPE m gauge\nm{node_id="1",group="g",topic="t"} 1\n',
  );
  expect(textOf(metric)).toBe('');
});

test('buckets are cumulative, in seconds, and include their bounds', () => {
  const durations = new Durations();
  for (const durationMs of [1, 2, 60_000]) durations.add(durationMs);
  const lines = textOf(histogram('h', [], 'Help.', () => [[{}, durations]])).split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'h_bucket{node_id="1",le="0.00025"} 0',
      'h_bucket{node_id="1",le="0.001"} 1',
      'h_bucket{node_id="1",le="10"} 2',
      'h_bucket{node_id="1",le="+Inf"} 3',
      'h_sum{node_id="1"} 60.003',
      'h_count{node_id="1"} 3',
    ]),
  );
});
