import type { VNode } from 'preact';
import { offsetRange } from '../format.ts';
import { href } from '../route.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/status.tsx';
import { useCall } from '../use-call.ts';
import { Grid } from './grid.tsx';
import { Ledgers } from './ledgers.tsx';
import { WithChanges } from './partitions-tab.tsx';
import { Segments } from './segments.tsx';
import type { TabProps } from './topic-page.tsx';

export function PartitionTab({
  topic: { name: topic },
  partition,
  route,
}: TabProps & { partition: number }): VNode {
  const answer = useCall('topic', { topic, skip: partition, limit: 1 }, { isLive: true });
  return (
    <Loaded answer={answer} what="the partition">
      {(view) => {
        const [shown] = view.partitions.items;
        if (shown === undefined) {
          return <Empty title={`There is no partition ${partition}`}>Choose one under Partitions.</Empty>;
        }
        return (
          <WithChanges view={view}>
            <Card
              title={`Partition ${partition}`}
              about={`Committed offsets: ${offsetRange(shown.startOffset, shown.highWatermark)}`}
              actions={<a href={href(['topics', topic, 'records'], { partition })}>Browse its records</a>}
            >
              <Grid view={view} />
            </Card>
            {view.storage === 'ledgers' ? (
              <Ledgers place={{ topic, partition }} route={route} />
            ) : (
              <Segments view={view} partition={shown} route={route} />
            )}
          </WithChanges>
        );
      }}
    </Loaded>
  );
}
