import type { VNode } from 'preact';
import type { Rebalance } from '../../src/contract.ts';
import { duration, number, toTheSecond } from '../format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded, Status, ToneIcon } from '../ui/status.tsx';
import { Table } from '../ui/table.tsx';
import { UserText } from '../ui/user-text.tsx';
import { useCall } from '../use-call.ts';

export function Rebalances({ groupId }: { groupId: string }): VNode {
  const answer = useCall('rebalances', { groupId }, { isLive: true });
  return (
    <Card
      title="Rebalances"
      about="Each time that the partitions were dealt out anew, and why. Newest first."
    >
      <Loaded answer={answer} what="the rebalances">
        {(rebalances) =>
          rebalances.length === 0 ? (
            <Empty title="No rebalance yet">The first comes when a member joins.</Empty>
          ) : (
            <Table
              label="Rebalances"
              items={rebalances}
              keyOf={({ startedAtMs, generation }) => `${startedAtMs}/${generation}`}
              columns={[
                { title: 'Started', look: 'tight', cell: ({ startedAtMs }) => toTheSecond(startedAtMs) },
                { title: 'Causes', look: 'name', cell: (rebalance) => <Causes {...rebalance} /> },
                {
                  title: 'Took',
                  look: 'figure',
                  cell: ({ durationMs }) =>
                    durationMs === undefined ? (
                      <Status tone="warning">Under way</Status>
                    ) : (
                      duration(durationMs)
                    ),
                },
                {
                  title: 'Generation',
                  look: 'figure',
                  cell: ({ generation, durationMs }) => (durationMs === undefined ? '–' : number(generation)),
                },
              ]}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

function Causes({ causes, omittedCauseCount }: Rebalance): VNode {
  return (
    <>
      {causes.map(({ kind, text }) => (
        <p class="change">
          <ToneIcon tone={kind.endsWith('timeout') ? 'warning' : 'info'} />
          <UserText text={text} />
        </p>
      ))}
      {omittedCauseCount > 0 && <p class="muted">and {number(omittedCauseCount)} more</p>}
    </>
  );
}
