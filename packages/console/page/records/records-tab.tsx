import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordQuery, ShownRecord } from '../../src/contract.ts';
import { count, instant, named, number, size } from '../format.ts';
import { amendQuery, go } from '../navigation.ts';
import { href, parseRoute, type Query, type Route } from '../route.ts';
import { Button } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Failed, Notice } from '../ui/status.tsx';
import { Table } from '../ui/table.tsx';
import { useRefreshCount } from '../use-call.ts';
import { Preview } from './bytes-view.tsx';
import { QueryForm } from './query-form.tsx';
import { queryOf } from './query.ts';
import { RecordDrawer, TransactionStatus } from './record-drawer.tsx';
import { MAX_SHOWN, type Reading, useRecords } from './use-records.ts';

export function RecordsTab({ topic, route }: { topic: { name: string }; route: Route }): VNode {
  const { record, ...asked } = route.query;
  const query = queryOf(topic.name, asked);
  const [repeats, setRepeats] = useState(0);
  // A record that was just produced belongs at the top of the newest. Any other read keeps its place.
  const refreshes = useRefreshCount();
  const version = JSON.stringify([
    query,
    repeats,
    query.from === 'newest' && query.search === undefined && refreshes,
  ]);

  function read(next: Query): void {
    const link = href(route.path, next);
    if (JSON.stringify(queryOf(topic.name, parseRoute(link).query)) === JSON.stringify(query))
      setRepeats(repeats + 1);
    go(link);
  }

  const [, partition, offset] = /^(\d+)-(\d+)$/.exec(record ?? '') ?? [];
  return (
    <Card
      title="Records"
      about="Reading here moves no group's offsets. Open a record for its whole value, its headers and who has read it."
      actions={
        <Button
          icon="play"
          isOff={query.from === 'tail'}
          onClick={() => read({ ...asked, from: 'tail', at: undefined })}
        >
          Follow
        </Button>
      }
    >
      <QueryForm initial={asked} onRead={read} />
      <Results
        key={version}
        query={query}
        linkTo={(each) => href(route.path, { ...asked, record: `${each.partition}-${each.offset}` })}
      />
      {offset !== undefined && (
        <RecordDrawer
          key={record}
          place={{ topic: topic.name, partition: Number(partition) }}
          offset={Number(offset)}
          onClose={() => amendQuery({ record: undefined })}
        />
      )}
    </Card>
  );
}

function Results({ query, linkTo }: { query: RecordQuery; linkTo: (record: ShownRecord) => string }): VNode {
  const reading = useRecords(query);
  const { phase, records, progress, unreachable, error, pause, resume } = reading;
  const isTail = query.from === 'tail';
  if (phase === 'paused' && error !== undefined && records.length === 0) return <Failed error={error} />;
  const [stop, goOn] = isTail ? ['Pause', 'Resume'] : ['Cancel', query.search ? 'Search on' : 'Show more'];
  return (
    <>
      <div class="progress">
        <span role="status" aria-live={phase === 'reading' ? 'off' : 'polite'}>
          {describe(query, reading)}
        </span>
        {query.search && !isTail && phase !== 'done' && (
          <progress aria-label="Records searched" value={progress.done} max={progress.total || 1} />
        )}
        {phase !== 'done' && (
          <Button look="small" onClick={phase === 'reading' ? pause : resume}>
            {phase === 'reading' ? stop : goOn}
          </Button>
        )}
      </div>
      {error?.status !== undefined && <Failed error={error} />}
      {unreachable.length > 0 && (
        <Notice tone="warning">
          No leader is in reach for {named('partition', unreachable)}. Reading goes on when one is.
        </Notice>
      )}
      {records.length > 0 ? (
        <RecordTable records={records} linkTo={linkTo} />
      ) : (
        error === undefined && <NoRecords query={query} phase={phase} />
      )}
    </>
  );
}

function describe(
  { from, search }: RecordQuery,
  { phase, foundCount, progress: { done, total } }: Reading,
): string {
  const found = search ? count(foundCount, 'match', 'matches') : count(foundCount, 'record');
  const shown = foundCount > MAX_SHOWN ? ` The last ${MAX_SHOWN} are shown.` : '';
  if (from === 'tail') {
    const behind = total > done ? ` ${number(total - done)} more are waiting.` : '';
    return `${phase === 'reading' ? 'Following' : 'Paused'}: ${found} so far, newest first.${shown}${behind}`;
  }
  if (search === undefined) {
    return phase === 'reading'
      ? 'Reading…'
      : `${found}, ${from === 'newest' ? 'newest' : 'oldest'} first.${shown}`;
  }
  if (phase === 'done') return `${found} in ${count(total, 'offset')}.${shown}`;
  return `${phase === 'reading' ? 'Searching' : 'Stopped'}: ${found} in ${number(done)} of ${count(total, 'offset')}.${shown}`;
}

function NoRecords({ query, phase }: { query: RecordQuery; phase: Reading['phase'] }): VNode | null {
  if (query.from === 'tail')
    return <Empty title="Waiting for records">They appear here as soon as they are committed.</Empty>;
  if (phase !== 'done') return null;
  if (query.search === undefined)
    return <Empty title="No records here">Produce one, or start from an earlier place.</Empty>;
  return (
    <Empty title="Nothing matches">
      {'key' in query.search
        ? 'A key must match whole. To find a part of one, search by text.'
        : 'Capitals count. Try less text, or another start.'}
    </Empty>
  );
}

function RecordTable({
  records,
  linkTo,
}: {
  records: ShownRecord[];
  linkTo: (record: ShownRecord) => string;
}): VNode {
  return (
    <Table
      label="Records"
      items={records}
      keyOf={({ partition, offset }) => `${partition}-${offset}`}
      columns={[
        {
          title: 'Offset',
          look: 'figure',
          cell: (record) => (
            <a
              class="row-link"
              href={linkTo(record)}
              aria-label={`Offset ${record.offset} of partition ${record.partition}`}
            >
              {record.offset}
            </a>
          ),
        },
        { title: 'Partition', look: 'figure', cell: ({ partition }) => partition },
        { title: 'Key', look: 'key', cell: ({ key }) => <Preview bytes={key} /> },
        {
          title: 'Value',
          look: 'bytes',
          cell: ({ value, transaction }) => (
            <>
              {transaction !== 'committed' && <TransactionStatus transaction={transaction} />}{' '}
              <Preview bytes={value} />
            </>
          ),
        },
        { title: 'Size', look: 'figure', cell: ({ value }) => size(value?.sizeBytes) },
        {
          title: 'Time',
          look: 'figure',
          cell: ({ timestamp }) => <span class="muted">{instant(timestamp)}</span>,
        },
      ]}
    />
  );
}
