import type { VNode } from 'preact';
import type { Transaction } from '../../src/contract.ts';
import { duration, number, toTheSecond } from '../format.ts';
import { href, type Route } from '../route.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty, Loaded, Status } from '../ui/status.tsx';
import { PAGE_SIZE, Pager, skipOf, Table } from '../ui/table.tsx';
import { UserText } from '../ui/user-text.tsx';
import { useCall } from '../use-call.ts';

const MAX_PARTITIONS_SHOWN = 8;

export function TransactionsPage({ route }: { route: Route }): VNode {
  const skip = skipOf(route);
  const answer = useCall('transactions', { skip, limit: PAGE_SIZE }, { isLive: true });
  return (
    <>
      <Heading
        title="Open transactions"
        about="Until a transaction ends, consumers that read only committed records wait at its first record. Oldest first."
      />
      <div class="card">
        <Loaded answer={answer} what="the transactions">
          {({ items, total }) => (
            <>
              {total === 0 ? (
                <Empty title="No transaction is open">
                  One shows here from its first record until it commits, aborts or times out.
                </Empty>
              ) : (
                <Table
                  label="Open transactions"
                  items={items}
                  keyOf={({ transactionalId }) => transactionalId}
                  columns={[
                    {
                      title: 'Transactional id',
                      look: 'name',
                      cell: ({ transactionalId }) => <UserText text={transactionalId} />,
                    },
                    { title: 'State', cell: ({ state }) => <Status tone="info">{state}</Status> },
                    {
                      title: 'Partitions',
                      look: 'name',
                      cell: (transaction) => <Partitions {...transaction} />,
                    },
                    { title: 'Producer id', look: 'figure', cell: ({ producerId }) => producerId },
                    { title: 'Started', look: 'figure', cell: ({ startedAtMs }) => toTheSecond(startedAtMs) },
                    {
                      title: 'Open for',
                      look: 'figure',
                      cell: ({ startedAtMs }) =>
                        duration(startedAtMs && Math.max(0, Date.now() - startedAtMs)),
                    },
                    { title: 'Timeout', look: 'figure', cell: ({ timeoutMs }) => duration(timeoutMs) },
                  ]}
                />
              )}
              <Pager label="transactions" total={total} skip={skip} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

function Partitions({ partitions }: Transaction): VNode {
  return (
    <span class="row">
      {partitions.slice(0, MAX_PARTITIONS_SHOWN).map(({ topic, partition }) => (
        <a href={href(['topics', topic, 'records'], { partition })}>{`${topic}-${partition}`}</a>
      ))}
      {partitions.length > MAX_PARTITIONS_SHOWN &&
        `and ${number(partitions.length - MAX_PARTITIONS_SHOWN)} more`}
    </span>
  );
}
