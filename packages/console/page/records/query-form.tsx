import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { localTime } from '../format.ts';
import { type Query, type Route, wholeNumber } from '../route.ts';
import { Button, Field, Form, useFields } from '../ui/form.tsx';
import { Notice } from '../ui/status.tsx';
import { fromHex } from './bytes.ts';

const STARTS = {
  newest: 'Newest',
  oldest: 'Oldest',
  offset: 'An offset',
  time: 'A time',
  tail: 'Now, and follow',
};
const MATCHES = { key: 'Key', text: 'Text anywhere', hex: 'Key in hex' };

interface QueryFormProps {
  initial: Route['query'];
  onRead: (query: Query) => void;
}

export function QueryForm({ initial, onRead }: QueryFormProps): VNode {
  const [{ partition, from, offset, time, by, find }, bind] = useFields(
    fieldsOf(initial),
    JSON.stringify(initial),
  );
  const [isBadHex, setBadHex] = useState(false);

  function read(): void {
    const isBad = by === 'hex' && fromHex(find) === undefined;
    setBadHex(isBad);
    const at =
      from === 'offset' ? offset : from === 'time' ? Math.max(0, new Date(time).getTime()) : undefined;
    if (!isBad) onRead({ partition: partition || undefined, from, at, ...(find !== '' && { by, find }) });
  }

  return (
    <>
      <Form look="query" onSubmit={read}>
        <Field label="Partition" type="number" min={0} placeholder="All" {...bind('partition')} />
        <Field label="Start from" options={STARTS} {...bind('from')} />
        {from === 'offset' && <Field label="Offset" type="number" min={0} required {...bind('offset')} />}
        {from === 'time' && <Field label="Time" type="datetime-local" required {...bind('time')} />}
        <Field label="Search by" options={MATCHES} {...bind('by')} />
        <Field
          label="Search for"
          placeholder={by === 'text' ? 'Part of a key, value or header' : 'The whole key'}
          {...bind('find')}
        />
        <Button icon="search">{find === '' ? 'Show' : 'Search'}</Button>
      </Form>
      {isBadHex && <Notice tone="bad">Write the key as pairs of hex digits, as in 00 ff 1a.</Notice>}
    </>
  );
}

type Fields = Record<'partition' | 'from' | 'offset' | 'time' | 'by' | 'find', string>;

function fieldsOf({ partition = '', from = 'newest', at, by = 'key', find = '' }: Route['query']): Fields {
  const offset = (from === 'offset' && at) || '0';
  const time = localTime((from === 'time' && wholeNumber(at)) || Date.now() - 3_600_000);
  return { partition, from, offset, time, by, find };
}
