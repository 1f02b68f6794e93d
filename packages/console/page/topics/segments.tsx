import type { VNode } from 'preact';
import type { PartitionView, Place, Segment, TopicView } from '../../src/contract.ts';
import { offsetRange, size, toTheSecond } from '../format.ts';
import { href, type Route, wholeNumber } from '../route.ts';
import { Card, Links } from '../ui/layout.tsx';
import { Empty, Loaded, Meter } from '../ui/status.tsx';
import { PAGE_SIZE, Pager, skipOf, Table } from '../ui/table.tsx';
import { useCall } from '../use-call.ts';

export function Segments({
  view,
  partition,
  route,
}: {
  view: TopicView;
  partition: PartitionView;
  route: Route;
}): VNode {
  const holders = partition.replicas.map(({ brokerId }) => brokerId).sort((a, b) => a - b);
  const brokerId = wholeNumber(route.query['broker']) ?? partition.leader ?? holders[0];
  const broker = view.brokers.find(({ id }) => id === brokerId);
  const links = holders.map((id) => ({
    label: `Broker ${id}`,
    link: href(route.path, { broker: id }),
    isCurrent: id === brokerId,
  }));
  return (
    <Card
      title="Segments"
      about="A copy is a row of files, named by first offset. Only the newest grows, and retention deletes the oldest whole."
      actions={<Links label="Whose segments" look="choices" links={links} />}
    >
      {broker?.isLive ? (
        <SegmentsOn
          key={broker.id}
          topic={view.name}
          partition={partition.partition}
          brokerId={broker.id}
          skip={skipOf(route)}
        />
      ) : (
        <Empty title={`Broker ${brokerId} is down`}>Choose another broker to see its copy.</Empty>
      )}
    </Card>
  );
}

function SegmentsOn(request: Place & { brokerId: number; skip: number }): VNode {
  const { topic, partition, skip } = request;
  const answer = useCall('segments', { ...request, limit: PAGE_SIZE }, { isLive: true });
  return (
    <Loaded answer={answer} what="the segments">
      {({ items, total }) => {
        const largest = Math.max(1, ...items.map(({ sizeBytes }) => sizeBytes));
        const file = (segment: Segment): VNode => (
          <>
            <a
              class="mono"
              href={href(['topics', topic, 'records'], { partition, from: 'offset', at: segment.baseOffset })}
            >
              {`${segment.baseOffset}`.padStart(20, '0')}.log
            </a>{' '}
            {skip === 0 && segment === items[0] && <span class="tag is-strong">active</span>}
          </>
        );
        return (
          <>
            <Table
              label="Segments"
              items={items}
              keyOf={({ baseOffset }) => baseOffset}
              columns={[
                { title: 'File', look: 'tight', cell: file },
                {
                  title: 'Offsets',
                  look: 'figure',
                  cell: ({ baseOffset, endOffset }) => offsetRange(baseOffset, endOffset),
                },
                {
                  title: 'Size',
                  look: 'figure',
                  cell: ({ sizeBytes }) => (
                    <span class="metered">
                      {size(sizeBytes)} <Meter share={sizeBytes / largest} />
                    </span>
                  ),
                },
                {
                  title: 'Newest record',
                  look: 'figure',
                  cell: ({ maxTimestamp }) => toTheSecond(maxTimestamp),
                },
              ]}
            />
            <Pager label="segments" total={total} skip={skip} />
          </>
        );
      }}
    </Loaded>
  );
}
