import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupView, ResetRow, ResetTarget } from '../../src/contract.ts';
import { call } from '../api.ts';
import { count, localTime, number } from '../format.ts';
import { type Closable, FormDialog } from '../ui/dialog.tsx';
import { Field, useFields } from '../ui/form.tsx';
import { Notice } from '../ui/status.tsx';
import { Table, useSlice } from '../ui/table.tsx';
import { refresh } from '../use-call.ts';

const TARGETS = {
  earliest: 'The oldest record',
  latest: 'The end',
  time: 'A time',
  offset: 'An offset',
  shift: 'A number of records away',
};

function targetOf({
  to,
  time,
  offset,
  shift,
}: Record<'to' | 'time' | 'offset' | 'shift', string>): ResetTarget {
  if (to === 'time') return { timestamp: new Date(time).getTime() };
  if (to === 'offset') return { offset: Number(offset) };
  if (to === 'shift') return { shiftBy: Number(shift) };
  return to === 'latest' ? 'latest' : 'earliest';
}

/** Commits exactly what its preview shows. A change to the form asks for a new preview. */
export function ResetOffsets({
  group: { groupId, members },
  onClose,
}: Closable & { group: GroupView }): VNode {
  const [fields, bind] = useFields({
    topic: '',
    partition: '',
    to: 'earliest',
    time: localTime(Date.now() - 3_600_000),
    offset: '0',
    shift: '-1',
  });
  const [preview, setPreview] = useState<{ fields: object; rows: ResetRow[] }>();
  const rows = preview?.fields === fields ? preview.rows : undefined;
  const { topic, partition, to } = fields;

  async function submit(): Promise<string | undefined> {
    if (rows === undefined) {
      const scope =
        topic === '' ? {} : { topic, partitions: partition === '' ? undefined : [Number(partition)] };
      setPreview({ fields, rows: await call('previewReset', { groupId, ...scope, to: targetOf(fields) }) });
      return undefined;
    }
    const offsets = rows.map((row) => ({ topic: row.topic, partition: row.partition, offset: row.offset }));
    await call('resetOffsets', { groupId, offsets });
    refresh();
    return `Reset the offsets of ${count(rows.length, 'partition')}.`;
  }

  return (
    <FormDialog
      title="Reset offsets"
      submit={rows === undefined ? 'Preview' : `Reset ${count(rows.length, 'partition')}`}
      isDangerous={rows !== undefined}
      isOff={rows !== undefined && (rows.length === 0 || members.length > 0)}
      onSubmit={submit}
      onClose={onClose}
    >
      {members.length > 0 && (
        <Notice tone="warning">
          The group has {count(members.length, 'member')}. You can preview now, but must stop its consumers
          before a reset.
        </Notice>
      )}
      <div class="side-by-side">
        <Field label="Move to" options={TARGETS} {...bind('to')} />
        {to === 'time' && <Field label="Time" type="datetime-local" required {...bind('time')} />}
        {to === 'offset' && <Field label="Offset" type="number" min={0} required {...bind('offset')} />}
        {to === 'shift' && (
          <Field label="Records" hint="Below zero goes back." type="number" required {...bind('shift')} />
        )}
      </div>
      <div class="side-by-side">
        <Field label="Topic" placeholder="All that it has offsets for" {...bind('topic')} />
        {topic !== '' && (
          <Field label="Partition" type="number" min={0} placeholder="All" {...bind('partition')} />
        )}
      </div>
      <div aria-live="polite">
        {rows === undefined ? (
          <p class="muted">Nothing changes until you have seen the preview.</p>
        ) : (
          <Preview rows={rows} />
        )}
      </div>
    </FormDialog>
  );
}

function effectOf({ committedOffset, offset }: ResetRow): string {
  if (committedOffset === undefined) return 'Starts here';
  if (offset === committedOffset) return 'No change';
  return offset < committedOffset
    ? `Reads ${number(committedOffset - offset)} again`
    : `Skips ${number(offset - committedOffset)}`;
}

function Preview({ rows }: { rows: ResetRow[] }): VNode {
  const [shown, pager] = useSlice(rows, 'partitions', 10);
  if (rows.length === 0)
    return <Notice tone="idle">The group has no offsets. Name a topic to give it some.</Notice>;
  return (
    <>
      <Table
        label="Preview"
        items={shown}
        keyOf={({ topic, partition }) => `${topic}/${partition}`}
        columns={[
          { title: 'Partition', look: 'name', cell: ({ topic, partition }) => `${topic}-${partition}` },
          { title: 'Now', look: 'figure', cell: ({ committedOffset }) => number(committedOffset) },
          { title: 'After', look: 'figure', cell: ({ offset }) => <strong>{number(offset)}</strong> },
          { title: 'Effect', look: 'tight', cell: effectOf },
        ]}
      />
      {pager}
    </>
  );
}
