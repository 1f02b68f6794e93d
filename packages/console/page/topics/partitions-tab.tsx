import type { ComponentChildren, VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { TopicView } from '../../src/contract.ts';
import { partitionChanges } from '../changes.ts';
import { ABOUT_FAULTS, useHasFaults } from '../cluster/faults.tsx';
import { amendQuery } from '../navigation.ts';
import { useShared } from '../shared.ts';
import { ChangeLog, useChanges } from '../ui/change-log.tsx';
import { Form, Switch } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/status.tsx';
import { PAGE_SIZE, Pager, skipOf } from '../ui/table.tsx';
import { useCall } from '../use-call.ts';
import { Grid } from './grid.tsx';
import { Legend } from './legend.tsx';
import { SampleWriter } from './sample-writer.tsx';
import type { TabProps } from './topic-page.tsx';
import { TopicStatus } from './topics-page.tsx';

export function PartitionsTab({ topic, route }: TabProps): VNode {
  const [skip, onlyTroubled] = [skipOf(route), 'troubled' in route.query];
  const answer = useCall(
    'topic',
    { topic: topic.name, skip, limit: PAGE_SIZE, onlyTroubled },
    { isLive: true },
  );
  const about =
    topic.storage === 'ledgers'
      ? 'A row is a partition, whose records are on bookies. Open one for its ledgers.'
      : 'A row is a partition, and each box is a copy of it. Open one for its files.';
  return (
    <Loaded answer={answer} what="the partitions">
      {(view) => (
        <WithChanges view={view}>
          <Card
            title="Partitions by brokers"
            about={about}
            actions={
              <>
                <Switch label="Only with problems" name="troubled" isOn={onlyTroubled} />
                <TopicStatus {...view} />
              </>
            }
          >
            <Grid view={view} />
            {view.partitions.total === 0 && (
              <Empty title="No partition has a problem">Clear the filter to see them all.</Empty>
            )}
            <Pager label="partitions" total={view.partitions.total} skip={skip}>
              {!onlyTroubled && <Jump partitionCount={view.partitionCount} />}
            </Pager>
            <Legend storage={view.storage} />
          </Card>
        </WithChanges>
      )}
    </Loaded>
  );
}

function Jump({ partitionCount }: { partitionCount: number }): VNode {
  const field = useRef<HTMLInputElement>(null);
  return (
    <Form look="row" onSubmit={() => amendQuery({ skip: field.current?.valueAsNumber })}>
      <input
        ref={field}
        type="number"
        min={0}
        max={partitionCount - 1}
        required
        aria-label="Go to partition"
        placeholder="Go to partition"
      />
    </Form>
  );
}

/** Puts beside a grid what has happened to it and to the cluster, since the grid was first drawn. */
export function WithChanges({ view, children }: { view: TopicView; children: ComponentChildren }): VNode {
  const [sinceMs] = useState(Date.now);
  const ofCluster = useShared().clusterChanges.filter(({ atMs }) => atMs >= sinceMs);
  const changes = [...useChanges(view, partitionChanges), ...ofCluster].sort((a, b) => b.atMs - a.atMs);
  return (
    <div class="with-side">
      <div class="stack">{children}</div>
      <div class="stack">
        {useHasFaults() && !view.isInternal && (
          <Card
            title="Try a failure"
            about={`Write some records, then take a broker away and bring it back. ${ABOUT_FAULTS}`}
          >
            <SampleWriter topic={view.name} />
          </Card>
        )}
        <ChangeLog
          changes={changes}
          whenEmpty="Nothing yet. New leaders and changes to the ISR will show here."
        />
      </div>
    </div>
  );
}
