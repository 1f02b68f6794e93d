import type { VNode } from 'preact';
import { ClusterPage } from './cluster/cluster-page.tsx';
import { GroupPage } from './groups/group-page.tsx';
import { GroupsPage } from './groups/groups-page.tsx';
import { TransactionsPage } from './groups/transactions-page.tsx';
import type { Route } from './route.ts';
import { TopicPage } from './topics/topic-page.tsx';
import { TopicsPage } from './topics/topics-page.tsx';
import { Heading } from './ui/layout.tsx';

export function View({ route }: { route: Route }): VNode {
  const [section, name] = route.path;
  switch (section) {
    case undefined:
      return <ClusterPage />;
    case 'topics':
      return name ? <TopicPage topic={name} route={route} /> : <TopicsPage route={route} />;
    case 'groups':
      // A group's name may be empty.
      return name === undefined ? <GroupsPage route={route} /> : <GroupPage groupId={name} route={route} />;
    case 'transactions':
      return <TransactionsPage route={route} />;
    default:
      return <Heading title="No such view" about="Check the address, or choose a section at the top." />;
  }
}
