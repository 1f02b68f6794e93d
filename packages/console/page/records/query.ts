import type { RecordQuery } from '../../src/contract.ts';
import { type Route, wholeNumber } from '../route.ts';
import { fromHex } from './bytes.ts';

/** What an address asks to read: `?partition=2&from=offset&at=40&by=key&find=4711`. `at` is an offset, or a time in ms. */
export function queryOf(topic: string, { partition, from, at, by, find }: Route['query']): RecordQuery {
  return {
    topic,
    partition: wholeNumber(partition),
    from: startOf(from, wholeNumber(at) ?? 0),
    search: searchOf(by, find),
  };
}

function startOf(from: string | undefined, at: number): RecordQuery['from'] {
  if (from === 'offset') return { offset: at };
  if (from === 'time') return { timestamp: at };
  return from === 'oldest' || from === 'tail' ? from : 'newest';
}

function searchOf(by: string | undefined, find: string | undefined): RecordQuery['search'] {
  if (!find) return undefined;
  if (by === 'text') return { text: find };
  return { key: (by === 'hex' ? fromHex(find) : undefined) ?? { encoding: 'utf8', data: find } };
}
