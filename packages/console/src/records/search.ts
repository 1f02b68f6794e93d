import type { RecordCursor } from '@lograft/protocol';
import type { RecordQuery } from '../contract.ts';

const MAX_SEARCHED_HEADERS = 10_000;

/** For one batch, the test of the record that its cursor is at. A record that fails it seldom costs an object. */
export type Search = (records: RecordCursor) => () => boolean;

export function searchFor(search: RecordQuery['search']): Search {
  if (search === undefined) return () => () => true;
  return 'key' in search ? byKey(Buffer.from(search.key.data, search.key.encoding)) : byText(search.text);
}

function byKey(key: Buffer): Search {
  return (records) => () => {
    if (records.keyBytes !== key.length) return false;
    // From the end, where keys that count up differ.
    for (let back = 1; back <= key.length; back++)
      if (records.bytes[records.keyEnd - back] !== key[key.length - back]) return false;
    return true;
  };
}

function byText(text: string): Search {
  const wanted = Buffer.from(text);
  return (records) => {
    let nextAt = -1;
    return () => {
      if (nextAt < records.start) {
        const at = records.bytes.indexOf(wanted, records.start);
        nextAt = at < 0 ? Infinity : at;
      }
      if (nextAt >= records.end) return false;
      // The bytes may be a length's, or span two fields.
      if (records.key()?.includes(wanted) || records.value()?.includes(wanted)) return true;
      return records
        .headers(MAX_SEARCHED_HEADERS)
        .some(({ key, value }) => key.includes(text) || value?.includes(wanted));
    };
  };
}
