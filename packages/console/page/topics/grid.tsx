import type { VNode } from 'preact';
import type { PartitionView, TopicView } from '../../src/contract.ts';
import { FaultButtons, NodeStatus } from '../cluster/faults.tsx';
import { number } from '../format.ts';
import { href } from '../route.ts';
import { useShared } from '../shared.ts';
import { Icon, type IconName } from '../ui/icon.tsx';
import { Status } from '../ui/status.tsx';
import { Scrolling } from '../ui/table.tsx';

const ROLES = {
  leader: ['star', 'Leader'],
  owner: ['star', 'Owner'],
  'in-sync': ['check', 'In sync'],
  'out-of-sync': ['warning', 'Out of sync'],
  down: ['cross', 'Down'],
} satisfies Record<string, [IconName, string]>;

export type Role = keyof typeof ROLES;

/** However long the log, a replica that lacks one record visibly falls short. */
const LEAST_GAP = 0.05;

export function Grid({ view }: { view: TopicView }): VNode {
  const nodes = useShared().cluster.reply?.nodes;
  return (
    <Scrolling label="The grid">
      <table class="grid" aria-label="Partitions by brokers">
        <thead>
          <tr>
            <th scope="col">Partition</th>
            {view.brokers.map(({ id, isLive }) => {
              const fault = nodes?.find((node) => node.id === id)?.fault;
              return (
                <th key={id} scope="col" style={{ width: `${100 / view.brokers.length}%` }}>
                  <div class="broker">
                    <strong>Broker {id}</strong>
                    <NodeStatus isLive={isLive} fault={fault} />
                  </div>
                  <FaultButtons brokerId={id} fault={fault} />
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {view.partitions.items.map((partition) => (
            <tr key={partition.partition}>
              <th scope="row">
                <a href={href(['topics', view.name, 'partitions', partition.partition])}>
                  <span class="wide-only">Partition </span>
                  {partition.partition}
                </a>
                {partition.leader === undefined ? (
                  <Status tone="bad">Offline</Status>
                ) : (
                  <span>HW {number(partition.highWatermark)}</span>
                )}
                <span class="wide-only">Epoch {number(partition.leaderEpoch)}</span>
              </th>
              {view.brokers.map((broker) => (
                <td key={broker.id}>
                  <Replica partition={partition} broker={broker} storage={view.storage} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scrolling>
  );
}

interface ReplicaProps {
  partition: PartitionView;
  broker: TopicView['brokers'][number];
  storage: TopicView['storage'];
}

function roleOf({ partition, broker, storage }: ReplicaProps, isInSync: boolean): Role {
  if (partition.leader === broker.id) return storage === 'ledgers' ? 'owner' : 'leader';
  if (!broker.isLive) return 'down';
  return isInSync ? 'in-sync' : 'out-of-sync';
}

function Replica(props: ReplicaProps): VNode {
  const { replicas, highWatermark, startOffset = 0 } = props.partition;
  const replica = replicas.find(({ brokerId }) => brokerId === props.broker.id);
  if (replica === undefined)
    return <div class="replica absent">{props.storage === 'ledgers' ? 'Not the owner' : 'No copy'}</div>;

  const role = roleOf(props, replica.isInSync);
  const { logEndOffset } = replica;
  const longest = Math.max(highWatermark ?? 0, ...replicas.map((each) => each.logEndOffset ?? 0));
  const shareOf = (offset: number): number =>
    offset >= longest
      ? 1
      : Math.min(1 - LEAST_GAP, Math.max(0, offset - startOffset) / Math.max(1, longest - startOffset));
  const lead = logEndOffset === undefined || highWatermark === undefined ? 0 : logEndOffset - highWatermark;
  return (
    <div class={`replica ${role}`}>
      <RoleName role={role} />
      <span class="offsets">
        <span>LEO {number(logEndOffset)}</span>
        {lead !== 0 && <b>{lead < 0 ? `${number(-lead)} behind` : `${number(lead)} past HW`}</b>}
      </span>
      <LogBar
        end={logEndOffset === undefined || longest === startOffset ? 0 : shareOf(logEndOffset)}
        mark={highWatermark === undefined ? undefined : longest === startOffset ? 0 : shareOf(highWatermark)}
      />
    </div>
  );
}

export function RoleName({ role }: { role: Role }): VNode {
  const [icon, name] = ROLES[role];
  return (
    <span class="role">
      <Icon name={icon} />
      {name}
    </span>
  );
}

/** A replica's log, with a mark at the high watermark. Both are shares of the longest log. */
export function LogBar({ end, mark }: { end: number; mark: number | undefined }): VNode {
  return (
    <span class="log-bar" aria-hidden="true">
      <span class="held" style={{ width: `${end * 100}%` }} />
      {mark !== undefined && <span class="mark" style={{ left: `${mark * 100}%` }} />}
    </span>
  );
}
