import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import UPlot from 'uplot';
import { duration, timeOfDay } from '../format.ts';
import { type Measure, rateOf, type Sample, WINDOW_MS } from './traffic.ts';

const HEIGHT = 150;

interface ChartProps {
  title: string;
  samples: readonly Sample[];
  measure: Measure;
  format: (value: number) => string;
}

/** Its caption gives the newest rate, or the one under the pointer. */
export function Chart({ title, samples, measure, format }: ChartProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot | undefined>(undefined);
  const [pointedAt, setPointedAt] = useState<number | undefined>(undefined);

  useEffect(() => {
    const element = frame.current;
    if (element === null) return undefined;
    const drawn = new UPlot(optionsFor(element, format, setPointedAt), [[], []], element);
    const observer = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = drawn;
    return () => {
      observer.disconnect();
      drawn.destroy();
    };
  }, []);

  const rates = samples.map((sample) => rateOf(sample, measure));
  useEffect(() => plot.current?.setData([samples.map(({ atMs }) => atMs), rates]), [samples]);

  const rate = rates.at(pointedAt ?? -1) ?? null;
  const pointed = pointedAt === undefined ? undefined : samples[pointedAt];
  const peak = format(Math.max(0, ...rates.map((each) => each ?? 0)));
  return (
    <figure class="chart">
      <figcaption>
        <span class="muted">
          {title}
          {pointed && ` at ${timeOfDay(pointed.atMs)}`}
        </span>
        <strong>{rate === null ? '–' : `${format(rate)}/s`}</strong>
      </figcaption>
      <div ref={frame} role="img" aria-label={`${title} of late, at most ${peak} a second`} />
    </figure>
  );
}

/** The axis widens as figures come in, so that a new chart is not nearly empty. */
function spanFor(elapsedMs: number): number {
  return [WINDOW_MS / 4, WINDOW_MS / 2].find((spanMs) => elapsedMs <= spanMs) ?? WINDOW_MS;
}

function ago(ms: number): string {
  return ms === 0 ? 'now' : `${duration(ms)} ago`;
}

function optionsFor(
  element: HTMLElement,
  format: ChartProps['format'],
  onPoint: (index: number | undefined) => void,
): UPlot.Options {
  // Read at each drawing, so that the chart follows the theme.
  const colour = (property: string) => () => getComputedStyle(element).getPropertyValue(property);
  const axis = {
    stroke: colour('color'),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: { time: false, range: (_plot, min, max) => [(max || 0) - spanFor(max - min || 0), max || 0] },
      y: { range: (_plot, _min, max) => [0, Math.max(4, (max || 0) * 1.15)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        gap: 12,
        grid: { show: false },
        splits: (_plot, _axis, min, max) => [min, (min + max) / 2, max],
        values: (_plot, splits) => splits.map((atMs) => ago(Math.max(...splits) - atMs)),
      },
      {
        ...axis,
        size: 52,
        space: 32,
        grid: { stroke: colour('border-top-color'), width: 1 },
        values: (_plot, splits) => splits.map(format),
      },
    ],
    series: [{}, { stroke: colour('stroke'), fill: colour('fill'), width: 2, points: { show: false } }],
  };
}
