import type { VNode } from 'preact';
import { number } from '../format.ts';
import type { Route } from '../route.ts';
import { NameFilter } from '../ui/form.tsx';
import { Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/status.tsx';
import { PAGE_SIZE, Pager, skipOf, Table } from '../ui/table.tsx';
import { useCall } from '../use-call.ts';
import { GroupLink, GroupStatus, lagTime } from './group-parts.tsx';

export function GroupsPage({ route }: { route: Route }): VNode {
  const [skip, nameContains] = [skipOf(route), route.query['name']];
  const answer = useCall('groups', { skip, limit: PAGE_SIZE, nameContains }, { isLive: true });
  return (
    <>
      <Heading
        title="Groups"
        about="The consumers of a group share a topic's partitions. Its lag is what it has yet to read and commit."
      />
      <div class="card">
        <header>
          <NameFilter label="Filter by name" initial={nameContains} />
        </header>
        <Loaded answer={answer} what="the groups">
          {({ items, total }) => (
            <>
              {total > 0 ? (
                <Table
                  label="Groups"
                  items={items}
                  keyOf={({ groupId }) => groupId}
                  columns={[
                    { title: 'Name', look: 'name', cell: ({ groupId }) => <GroupLink groupId={groupId} /> },
                    { title: 'State', cell: ({ state }) => <GroupStatus state={state} /> },
                    { title: 'Protocol', cell: ({ type }) => type },
                    { title: 'Members', look: 'figure', cell: ({ memberCount }) => number(memberCount) },
                    { title: 'Lag in records', look: 'figure', cell: ({ lagRecords }) => number(lagRecords) },
                    { title: 'Lag in time', look: 'figure', cell: lagTime },
                  ]}
                />
              ) : nameContains ? (
                <Empty title="No group has that in its name">Shorten the filter, or clear it.</Empty>
              ) : (
                <Empty title="No groups yet">
                  One appears when a consumer joins it. Try{' '}
                  <code>lograft consume --topic orders --group billing</code>.
                </Empty>
              )}
              <Pager label="groups" total={total} skip={skip} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
