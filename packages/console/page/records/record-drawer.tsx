import type { VNode } from 'preact';
import type { Place, ReplyTo, ShownRecord } from '../../src/contract.ts';
import { instant, number } from '../format.ts';
import { GroupLink } from '../groups/group-parts.tsx';
import { type Closable, Dialog } from '../ui/dialog.tsx';
import { Loaded, Status } from '../ui/status.tsx';
import { Table, useSlice } from '../ui/table.tsx';
import { UserText } from '../ui/user-text.tsx';
import { useCall } from '../use-call.ts';
import { BytesView, Preview } from './bytes-view.tsx';

export function RecordDrawer({ place, offset, onClose }: Closable & { place: Place; offset: number }): VNode {
  const answer = useCall('record', { ...place, offset });
  const commits = useCall('commits', place, { isLive: true });
  const fileName = `${place.topic}-${place.partition}-${offset}`;
  return (
    <Dialog title={`Offset ${offset} of partition ${place.partition}`} look="drawer" onClose={onClose}>
      <div class="stack">
        <Loaded answer={answer} what="the record">
          {({ timestamp, transaction, key, value, headers, isCut }) => (
            <>
              <p class="row muted">
                {instant(timestamp)} <TransactionStatus transaction={transaction} />
              </p>
              <BytesView
                title="Key"
                bytes={key}
                whenNull="Null: the record has no key."
                fileName={`${fileName}.key`}
              />
              <BytesView
                title="Value"
                bytes={value}
                whenNull="Null: a tombstone, which deletes its key from a compacted topic."
                fileName={`${fileName}.value`}
              />
              <Headers headers={headers} fileName={fileName} />
              {isCut && (
                <p class="hint">
                  This record is too large to show whole. <code>lograft consume</code> prints all of it.
                </p>
              )}
              <section>
                <h3>Have the groups read it?</h3>
                <Loaded answer={commits} what="the groups' offsets">
                  {(all) => <Commits commits={all} offset={offset} />}
                </Loaded>
              </section>
            </>
          )}
        </Loaded>
      </div>
    </Dialog>
  );
}

export function TransactionStatus({ transaction }: Pick<ShownRecord, 'transaction'>): VNode | null {
  if (transaction === undefined) return null;
  const tone = ({ committed: 'good', open: 'warning', aborted: 'bad' } as const)[transaction];
  return <Status tone={tone}>Transaction {transaction}</Status>;
}

const SHORT_HEADER_BYTES = 60;

function Headers({ headers, fileName }: Pick<ShownRecord, 'headers'> & { fileName: string }): VNode {
  // Names may repeat.
  const [shown, pager] = useSlice([...headers.entries()], 'headers', 20);
  return (
    <section>
      <h3>Headers</h3>
      {headers.length === 0 ? (
        <p class="muted">None.</p>
      ) : (
        <Table
          label="Headers"
          items={shown}
          keyOf={([index]) => index}
          columns={[
            {
              title: 'Name',
              look: 'name',
              cell: ([, { key }]) => (
                <code>
                  <UserText text={key} />
                </code>
              ),
            },
            {
              title: 'Value',
              look: 'name',
              cell: ([index, { value }]) =>
                value !== null && value.sizeBytes > SHORT_HEADER_BYTES ? (
                  <BytesView
                    title={`Header ${index + 1}`}
                    bytes={value}
                    whenNull=""
                    fileName={`${fileName}.header-${index + 1}`}
                  />
                ) : (
                  <Preview bytes={value} />
                ),
            },
          ]}
        />
      )}
      {pager}
    </section>
  );
}

function Commits({ commits, offset }: { commits: ReplyTo<'commits'>; offset: number }): VNode {
  const [shown, pager] = useSlice(commits, 'groups', 20);
  if (commits.length === 0) return <p class="muted">No group has committed an offset for this partition.</p>;
  return (
    <>
      <Table
        label="Groups' offsets"
        items={shown}
        keyOf={({ groupId }) => groupId}
        columns={[
          { title: 'Group', look: 'name', cell: ({ groupId }) => <GroupLink groupId={groupId} /> },
          {
            title: 'This record',
            cell: ({ committedOffset }) =>
              committedOffset > offset ? (
                <Status tone="good">Committed past it</Status>
              ) : (
                <Status tone="idle">Not yet</Status>
              ),
          },
          { title: 'Reads next', look: 'figure', cell: ({ committedOffset }) => number(committedOffset) },
        ]}
      />
      {pager}
    </>
  );
}
