import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { number } from '../format.ts';
import { amendQuery } from '../navigation.ts';
import { type Route, wholeNumber } from '../route.ts';
import { Button } from './form.tsx';

export const PAGE_SIZE = 50;

/** A table that may be wider than the window. The keyboard can scroll it. */
export function Scrolling({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <div class="scrolling" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

interface Column<Item> {
  title: string;
  look?: 'figure' | 'name' | 'key' | 'bytes' | 'tight';
  cell: (item: Item) => ComponentChildren;
}

interface TableProps<Item> {
  label: string;
  items: readonly Item[];
  keyOf: (item: Item) => string | number;
  columns: readonly (Column<Item> | false)[];
}

export function Table<Item>({ label, items, keyOf, columns }: TableProps<Item>): VNode {
  const shown = columns.filter((column) => column !== false);
  return (
    <Scrolling label={label}>
      <table class="list" aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ title, look }) => (
              <th scope="col" class={look}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {shown.map(({ look, cell }) => (
                <td class={look}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scrolling>
  );
}

interface PagerProps {
  /** What is counted, in the plural. */
  label: string;
  total: number;
  skip: number;
  limit?: number;
  /** By default, the place is kept in the address. */
  onMove?: (skip: number) => void;
  /** Another way to move. */
  children?: ComponentChildren;
}

export function Pager({
  label,
  total,
  skip,
  limit = PAGE_SIZE,
  onMove = keepInAddress,
  children,
}: PagerProps): VNode | null {
  if (skip === 0 && total <= limit) return null;
  const last = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  const range =
    limit === 1 ? number(skip + 1) : `${number(skip + 1)}–${number(Math.min(skip + limit, total))}`;
  const step = (name: string, to: number): VNode => (
    <Button look="small" isOff={to === skip} onClick={() => onMove(to)}>
      {name}
    </Button>
  );
  return (
    <div class="pager" role="group" aria-label={`Pages of ${label}`}>
      <span role="status">
        {skip < total ? range : 'Past the last'} of {number(total)} {label}
      </span>
      {children}
      {step('First', 0)}
      {step('Previous', Math.max(0, Math.min(skip - limit, last)))}
      {step('Next', skip >= last ? skip : skip + limit)}
      {step('Last', last)}
    </div>
  );
}

function keepInAddress(skip: number): void {
  amendQuery({ skip: skip || undefined });
}

export function skipOf({ query }: Route): number {
  return wholeNumber(query['skip']) ?? 0;
}

/** Pages a list that came whole. */
export function useSlice<Item>(
  all: readonly Item[],
  label: string,
  limit = PAGE_SIZE,
): [items: Item[], pager: VNode] {
  const [skip, setSkip] = useState(0);
  return [
    all.slice(skip, skip + limit),
    <Pager label={label} total={all.length} skip={skip} limit={limit} onMove={setSkip} />,
  ];
}
