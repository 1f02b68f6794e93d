import type { VNode } from 'preact';
import type { GroupView, Member } from '../../src/contract.ts';
import { count, named, number, shortened } from '../format.ts';
import { href, type Route } from '../route.ts';
import { ChangeButton } from '../ui/dialog.tsx';
import { Card, Fact, Heading } from '../ui/layout.tsx';
import { Empty, Loaded, Meter } from '../ui/status.tsx';
import { PAGE_SIZE, Pager, skipOf, Table, useSlice } from '../ui/table.tsx';
import { UserText } from '../ui/user-text.tsx';
import { useCall } from '../use-call.ts';
import { groupName, GroupStatus, lagTime, meaningOf } from './group-parts.tsx';
import { Rebalances } from './rebalances.tsx';
import { ResetOffsets } from './reset-dialog.tsx';

const MAX_TOPICS_SHOWN = 10;

export function GroupPage({ groupId, route }: { groupId: string; route: Route }): VNode {
  const skip = skipOf(route);
  const answer = useCall('group', { groupId, skip, limit: PAGE_SIZE }, { isLive: true });
  const { reply } = answer;
  return (
    <>
      <Heading
        title={shortened(groupName(groupId))}
        parent={{ label: 'Groups', link: href(['groups']) }}
        about={reply && describe(reply)}
      >
        {reply && (
          <ChangeButton dialog={(onClose) => <ResetOffsets group={reply} onClose={onClose} />}>
            Reset offsets
          </ChangeButton>
        )}
      </Heading>
      <Loaded answer={answer} what="the group">
        {(group) => (
          <>
            <dl class="card figures">
              <Fact label="State" note={meaningOf(group.state)}>
                <GroupStatus state={group.state} />
              </Fact>
              <Fact label="Members" note="Consumers that share the work">
                {number(group.members.length)}
              </Fact>
              <Fact label="Lag in records" note="Written, and not yet committed">
                {number(group.lagRecords)}
              </Fact>
              <Fact label="Lag in time" note="The age of the oldest of those">
                {lagTime(group)}
              </Fact>
            </dl>
            <Offsets group={group} skip={skip} />
            <Members members={group.members} />
            <Rebalances groupId={groupId} />
          </>
        )}
      </Loaded>
    </>
  );
}

function describe({ type, assignor, coordinatorId }: GroupView): string {
  return `Uses the ${type} protocol${assignor ? ` and the ${assignor} assignor` : ''}. Broker ${coordinatorId} coordinates it.`;
}

function Offsets({ group: { partitions, members }, skip }: { group: GroupView; skip: number }): VNode {
  const worst = Math.max(1, ...partitions.items.map(({ lagRecords = 0 }) => lagRecords));
  const clientIds = new Map(members.map(({ memberId, clientId }) => [memberId, clientId]));
  return (
    <Card title="Offsets" about="The committed offset is the next record that the group will read.">
      {partitions.total === 0 ? (
        <Empty title="No offsets">They appear once a member has partitions, or commits.</Empty>
      ) : (
        <Table
          label="Offsets"
          items={partitions.items}
          keyOf={({ topic, partition }) => `${topic}/${partition}`}
          columns={[
            {
              title: 'Topic',
              look: 'name',
              cell: ({ topic }) => <a href={href(['topics', topic])}>{topic}</a>,
            },
            { title: 'Partition', look: 'figure', cell: ({ partition }) => partition },
            {
              title: 'Committed',
              look: 'figure',
              cell: ({ topic, partition, committedOffset: at }) =>
                at === undefined ? (
                  'none'
                ) : (
                  <a href={href(['topics', topic, 'records'], { partition, from: 'offset', at })}>
                    {number(at)}
                  </a>
                ),
            },
            { title: 'End', look: 'figure', cell: ({ endOffset }) => number(endOffset) },
            {
              title: 'Lag in records',
              look: 'figure',
              cell: ({ lagRecords }) => (
                <span class="metered">
                  {number(lagRecords)} <Meter share={(lagRecords ?? 0) / worst} />
                </span>
              ),
            },
            { title: 'Lag in time', look: 'figure', cell: lagTime },
            {
              title: 'Read by',
              look: 'name',
              cell: ({ memberId }) =>
                memberId === undefined ? (
                  <span class="muted">nobody</span>
                ) : (
                  <UserText text={clientIds.get(memberId) || memberId} />
                ),
            },
          ]}
        />
      )}
      <Pager label="partitions" total={partitions.total} skip={skip} />
    </Card>
  );
}

function Members({ members }: { members: Member[] }): VNode {
  const [shown, pager] = useSlice(members, 'members');
  return (
    <Card title="Members" about="Each partition is read by one member at a time.">
      {members.length === 0 ? (
        <Empty title="No members">
          Start a consumer with this group's id, and it goes on from the committed offsets.
        </Empty>
      ) : (
        <Table
          label="Members"
          items={shown}
          keyOf={({ memberId }) => memberId}
          columns={[
            {
              title: 'Client',
              look: 'name',
              cell: ({ clientId, memberId, groupInstanceId }) => (
                <>
                  <UserText text={clientId} />{' '}
                  {groupInstanceId !== undefined && (
                    <span class="tag">
                      instance <UserText text={groupInstanceId} />
                    </span>
                  )}
                  <p class="hint">
                    <UserText text={memberId} />
                  </p>
                </>
              ),
            },
            { title: 'Host', cell: ({ clientHost }) => clientHost.replace(/^\//, '') },
            { title: 'Assignment', look: 'name', cell: (member) => <Assignment {...member} /> },
          ]}
        />
      )}
      {pager}
    </Card>
  );
}

function Assignment({ assignment }: Member): VNode {
  if (assignment.length === 0) return <span class="muted">Nothing</span>;
  return (
    <>
      {assignment.slice(0, MAX_TOPICS_SHOWN).map(({ topic, partitions }) => (
        <p>
          <a href={href(['topics', topic])}>{topic}</a>: {named('partition', partitions)}
        </p>
      ))}
      {assignment.length > MAX_TOPICS_SHOWN && (
        <p>and {count(assignment.length - MAX_TOPICS_SHOWN, 'more topic')}</p>
      )}
    </>
  );
}
