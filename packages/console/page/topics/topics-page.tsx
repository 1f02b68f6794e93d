import type { VNode } from 'preact';
import type { TopicSummary } from '../../src/contract.ts';
import { number } from '../format.ts';
import { href, type Route } from '../route.ts';
import { ChangeButton } from '../ui/dialog.tsx';
import { NameFilter, Switch } from '../ui/form.tsx';
import { Heading } from '../ui/layout.tsx';
import { Empty, Loaded, Status } from '../ui/status.tsx';
import { PAGE_SIZE, Pager, skipOf, Table } from '../ui/table.tsx';
import { useCall } from '../use-call.ts';
import { CreateTopic } from './topic-dialogs.tsx';

export function TopicsPage({ route }: { route: Route }): VNode {
  const [skip, nameContains, includeInternal] = [
    skipOf(route),
    route.query['name'],
    'internal' in route.query,
  ];
  const answer = useCall(
    'topics',
    { skip, limit: PAGE_SIZE, nameContains, includeInternal },
    { isLive: true },
  );
  return (
    <>
      <Heading
        title="Topics"
        about="A topic is a named stream of records, split into partitions that are spread over the brokers."
      >
        <ChangeButton look="primary" icon="plus" dialog={(onClose) => <CreateTopic onClose={onClose} />}>
          Create topic
        </ChangeButton>
      </Heading>
      <div class="card">
        <header>
          <NameFilter label="Filter by name" initial={nameContains} />
          <Switch label="Show internal topics" name="internal" isOn={includeInternal} />
        </header>
        <Loaded answer={answer} what="the topics">
          {({ items, total }) => (
            <>
              {total > 0 ? (
                <TopicTable topics={items} />
              ) : nameContains ? (
                <Empty title="No topic has that in its name">Shorten the filter, or clear it.</Empty>
              ) : (
                <Empty title="No topics yet">
                  Create one, or run <code>lograft topics --create --topic orders</code>. Topics that you have
                  no right to describe are not listed.
                </Empty>
              )}
              <Pager label="topics" total={total} skip={skip} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

function TopicTable({ topics }: { topics: TopicSummary[] }): VNode {
  return (
    <Table
      label="Topics"
      items={topics}
      keyOf={({ name }) => name}
      columns={[
        {
          title: 'Name',
          look: 'name',
          cell: ({ name, isInternal }) => (
            <>
              <a href={href(['topics', name])}>{name}</a> {isInternal && <span class="tag">internal</span>}
            </>
          ),
        },
        { title: 'State', cell: (topic) => <TopicStatus {...topic} /> },
        { title: 'Partitions', look: 'figure', cell: ({ partitionCount }) => number(partitionCount) },
        {
          title: 'Stored as',
          look: 'figure',
          cell: ({ storage, replicationFactor: factor }) =>
            storage === 'ledgers' ? 'Ledgers' : `${factor} ${factor === 1 ? 'replica' : 'replicas'}`,
        },
      ]}
    />
  );
}

export function TopicStatus({ offlineCount, underReplicatedCount, storage }: TopicSummary): VNode {
  if (offlineCount > 0) return <Status tone="bad">{number(offlineCount)} offline</Status>;
  if (underReplicatedCount > 0)
    return <Status tone="warning">{number(underReplicatedCount)} under-replicated</Status>;
  return <Status tone="good">{storage === 'ledgers' ? 'Online' : 'All in sync'}</Status>;
}
