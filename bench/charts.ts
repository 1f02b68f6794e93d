// Charts as plain SVG, with a background of their own so that they read on a dark page too.
import { figure } from './report.ts';
import type { Summary } from './statistics.ts';

const WIDTH = 860;
const TOP = 62;
const LABEL_WIDTH = 330;
const VALUE_WIDTH = 60;
const BAR_HEIGHT = 11;
const GROUP_GAP = 8;
/** Told apart with any kind of colour vision. */
const COLOURS = ['#0072b2', '#e69f00', '#009e73'];

export interface BarGroup {
  readonly label: string;
  /** One for each series. */
  readonly bars: readonly (Summary | undefined)[];
}

/** Each group has its own scale, from zero, since the groups differ by orders of magnitude. */
export function barChart(title: string, series: readonly string[], groups: readonly BarGroup[]): string {
  const groupHeight = series.length * BAR_HEIGHT + GROUP_GAP;
  const shapes = groups.flatMap(({ label, bars }, index) => {
    const top = TOP + index * groupHeight;
    const most = Math.max(Number.MIN_VALUE, ...bars.map((bar) => bar?.max ?? 0));
    const x = (value: number): number =>
      LABEL_WIDTH + Math.round((value / most) * (WIDTH - LABEL_WIDTH - VALUE_WIDTH));
    return [
      text(LABEL_WIDTH - 8, top + groupHeight / 2, label, 'text-anchor="end"'),
      ...bars.flatMap((bar, place) => {
        if (bar === undefined) return [];
        const y = top + place * BAR_HEIGHT;
        return [
          box(LABEL_WIDTH, y, x(bar.median) - LABEL_WIDTH, BAR_HEIGHT - 1, COLOURS[place]),
          `<path d="M${x(bar.min)} ${y + 5}H${x(bar.max)}" stroke="#222"/>`,
          text(x(bar.max) + 5, y + 9, figure(bar.median), 'font-size="10"'),
        ];
      }),
    ];
  });
  return frame(title, series, TOP + groups.length * groupHeight + GROUP_GAP, shapes);
}

/** Both axes start at zero. */
export function lineChart(
  title: string,
  xUnit: string,
  lines: readonly { readonly name: string; readonly points: readonly (readonly [x: number, y: number])[] }[],
): string {
  const [left, right, bottom, steps] = [60, WIDTH - 50, 300, 6];
  const points = lines.flatMap((line) => line.points);
  const mostOf = (axis: 0 | 1): number => Math.max(Number.MIN_VALUE, ...points.map((point) => point[axis]));
  const [mostX, mostY] = [mostOf(0), mostOf(1)];
  const x = (value: number): number => Math.round(left + (value / mostX) * (right - left));
  const y = (value: number): number => Math.round(bottom - (value / mostY) * (bottom - TOP));
  const grid = Array.from({ length: steps + 1 }, (_, step) => step / steps).flatMap((part) => [
    `<path d="M${left} ${y(part * mostY)}H${right}" stroke="#ddd"/>`,
    text(left - 6, y(part * mostY) + 4, figure(part * mostY), 'text-anchor="end"'),
    text(x(part * mostX), bottom + 18, `${figure(part * mostX)} ${xUnit}`, 'text-anchor="middle"'),
  ]);
  const curves = lines.map((line, index) => {
    const path = line.points.map((point) => `${x(point[0])},${y(point[1])}`).join(' ');
    return `<polyline points="${path}" fill="none" stroke="${COLOURS[index]}" stroke-width="1.5"/>`;
  });
  return frame(
    title,
    lines.map(({ name }) => name),
    bottom + 32,
    [...grid, ...curves],
  );
}

function frame(title: string, series: readonly string[], height: number, shapes: readonly string[]): string {
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="12">`,
    `<title>${escaped(title)}</title>`,
    box(0, 0, WIDTH, height, '#fff'),
    text(12, 22, title, 'font-size="14" font-weight="bold"'),
    ...series.flatMap((name, index) => [
      box(12 + 110 * index, 34, 12, 12, COLOURS[index]),
      text(30 + 110 * index, 44, name),
    ]),
    ...shapes,
    '</svg>\n',
  ].join('\n');
}

function box(x: number, y: number, width: number, height: number, colour = '#888'): string {
  return `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${colour}"/>`;
}

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x}" y="${y}" fill="#222" ${attributes}>${escaped(content)}</text>`;
}

function escaped(content: string): string {
  return content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}
