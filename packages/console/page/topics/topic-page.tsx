import type { VNode } from 'preact';
import type { TopicSummary } from '../../src/contract.ts';
import { count } from '../format.ts';
import { ProduceRecord } from '../records/produce-dialog.tsx';
import { RecordsTab } from '../records/records-tab.tsx';
import { href, type Route, wholeNumber } from '../route.ts';
import { ChangeButton } from '../ui/dialog.tsx';
import { Heading, Links } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/status.tsx';
import { useCall } from '../use-call.ts';
import { PartitionTab } from './partition-tab.tsx';
import { PartitionsTab } from './partitions-tab.tsx';
import { SettingsTab } from './settings-tab.tsx';

export interface TabProps {
  topic: TopicSummary;
  route: Route;
}

const TABS = { partitions: 'Partitions', records: 'Records', settings: 'Settings' };

export function TopicPage({ topic: name, route }: { topic: string; route: Route }): VNode {
  const answer = useCall('topic', { topic: name, limit: 1 });
  const { reply: topic } = answer;
  const tab = route.path[2] ?? 'partitions';
  const links = Object.entries(TABS).map(([each, label]) => ({
    label,
    link: href(each === 'partitions' ? ['topics', name] : ['topics', name, each]),
    isCurrent: each === tab,
  }));
  return (
    <>
      <Heading
        title={name}
        parent={{ label: 'Topics', link: href(['topics']) }}
        about={topic && describe(topic)}
      >
        {topic?.isInternal === false && (
          <ChangeButton
            look="primary"
            icon="plus"
            dialog={(onClose) => <ProduceRecord topic={topic} onClose={onClose} />}
          >
            Produce a record
          </ChangeButton>
        )}
      </Heading>
      <Loaded answer={answer} what="the topic">
        {(reply) => (
          <>
            <Links label="Views of the topic" look="tabs" links={links} />
            <Tab topic={reply} route={route} />
          </>
        )}
      </Loaded>
    </>
  );
}

function describe({ partitionCount, replicationFactor, storage }: TopicSummary): string {
  const kept = storage === 'ledgers' ? 'as a chain of ledgers' : `on ${count(replicationFactor, 'broker')}`;
  return `${count(partitionCount, 'partition')}, ${partitionCount === 1 ? '' : 'each '}kept ${kept}.`;
}

function Tab(props: TabProps): VNode {
  const [, , tab, index] = props.route.path;
  const partition = wholeNumber(index);
  if (tab === 'records') return <RecordsTab {...props} />;
  if (tab === 'settings') return <SettingsTab {...props} />;
  if (tab === 'partitions' && partition !== undefined)
    return <PartitionTab key={partition} partition={partition} {...props} />;
  if (tab === undefined) return <PartitionsTab {...props} />;
  return <Empty title="No such view">Check the address, or choose a tab above.</Empty>;
}
