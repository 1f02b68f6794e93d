import type { VNode } from 'preact';

const PATHS = {
  check: 'M3 8.5l3.2 3.2L13 4.8',
  star: 'M8 1.8l1.9 4 4.3.6-3.1 3 .8 4.3L8 11.6l-3.9 2.1.8-4.3-3.1-3 4.3-.6z',
  warning: 'M8 2.2l6.3 11.3H1.7zM8 6.6v3M8 11.6v.01',
  cross: 'M4 4l8 8M12 4l-8 8',
  dash: 'M4 8h8',
  clock: 'M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3.2l2 1.3',
  plus: 'M8 3v10M3 8h10',
  search: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.4 10.4L14 14',
  lock: 'M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 015 0v2.5',
  play: 'M5 3l8 5-8 5z',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  arrow: 'M3 8h10M9 4l4 4-4 4',
  theme: 'M8 2a6 6 0 100 12A6 6 0 008 2zM8 2v12M10 3v10M12 4.5v7',
};

export type IconName = keyof typeof PATHS;

/** Decoration: the words beside it carry the meaning. */
export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
