import type { VNode } from 'preact';
import type { ClusterView, NodeView } from '../../src/contract.ts';
import { count, number, roughly, size } from '../format.ts';
import { href } from '../route.ts';
import { useShared } from '../shared.ts';
import { ChangeLog } from '../ui/change-log.tsx';
import { Icon } from '../ui/icon.tsx';
import { Card, Fact, Heading } from '../ui/layout.tsx';
import { Loaded, Meter, Notice } from '../ui/status.tsx';
import { Chart } from './chart.tsx';
import { ABOUT_FAULTS, FaultButtons, NodeStatus, useHasFaults } from './faults.tsx';

export function ClusterPage(): VNode {
  const { cluster, clusterChanges, traffic } = useShared();
  const aboutNodes = `Brokers serve partitions, controllers vote on who leads them, and bookies store ledgers. ${useHasFaults() ? ABOUT_FAULTS : ''}`;
  return (
    <>
      <Heading title="Cluster" about={cluster.reply && <code>{cluster.reply.clusterId}</code>} />
      <Loaded answer={cluster} what="the cluster">
        {(view) => (
          <>
            <Problems problems={view.problems} />
            {view.topicCount === 0 && (
              <Notice tone="info">
                There is no topic to show yet. <a href={href(['topics'])}>Start with one</a>, and see its
                partitions spread over the brokers.
              </Notice>
            )}
            <Summary {...view} />
            <Card
              title="Throughput"
              about="What clients write and read, over all brokers, since this page was opened."
            >
              <div class="charts">
                <Chart title="Records in" samples={traffic} measure="recordsIn" format={roughly} />
                <Chart title="Bytes in" samples={traffic} measure="bytesIn" format={size} />
                <Chart title="Bytes out" samples={traffic} measure="bytesOut" format={size} />
              </div>
            </Card>
            <div class="with-side">
              <Card title="Nodes" about={aboutNodes}>
                <ul class="nodes">
                  {view.nodes.map((node) => (
                    <NodeCard key={node.id} node={node} isController={node.id === view.controller?.id} />
                  ))}
                </ul>
              </Card>
              <ChangeLog
                changes={clusterChanges}
                whenEmpty="Nothing yet. Failures and elections will show here."
              />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

function Problems({ problems }: Pick<ClusterView, 'problems'>): VNode {
  if (problems === undefined) {
    return (
      <Notice tone="idle">
        The cluster's health is not known. To see it, a user needs the right to describe the cluster.
      </Notice>
    );
  }
  const [worst] = problems;
  if (worst === undefined) {
    return (
      <Notice tone="good">
        <strong>The cluster is healthy.</strong> Every node is up, and every partition has all its copies.
      </Notice>
    );
  }
  return (
    <Notice tone={worst.severity === 'critical' ? 'bad' : 'warning'}>
      {problems.map(({ severity, message }) => (
        <p>
          <strong>{severity === 'critical' ? 'Critical' : 'Warning'}:</strong> {message}
        </p>
      ))}
    </Notice>
  );
}

function Summary({ controller, nodes, topicCount, partitionCount }: ClusterView): VNode {
  const leader = controller?.id === undefined ? 'None' : `Node ${controller.id}`;
  return (
    <dl class="card figures">
      <Fact
        label="Controller"
        note={controller && `Term ${number(controller.term)}. Each election starts a new term`}
      >
        {controller ? leader : 'Not known'}
      </Fact>
      <Fact label="Nodes up" note="In touch with the controller">
        {nodes.filter(({ isLive }) => isLive).length} of {nodes.length}
      </Fact>
      <Fact label="Topics" note="Named streams of records">
        <a href={href(['topics'])}>{number(topicCount)}</a>
      </Fact>
      <Fact label="Partitions" note="The ordered logs that topics are split into">
        {number(partitionCount)}
      </Fact>
    </dl>
  );
}

function NodeCard({ node, isController }: { node: NodeView; isController: boolean }): VNode {
  const { id, roles, address, rack, disk } = node;
  const isBroker = roles.includes('broker');
  return (
    <li class={node.isLive && node.fault === undefined ? 'node' : 'node is-down'}>
      <div class="spread">
        <h3>Node {id}</h3>
        <NodeStatus {...node} />
      </div>
      <div class="tags">
        {roles.map((role) =>
          role === 'controller' && isController ? (
            <span class="tag is-strong">
              <Icon name="star" />
              active controller
            </span>
          ) : (
            <span class="tag">{role}</span>
          ),
        )}
      </div>
      <dl class="pairs">
        {address !== undefined && <Fact label="Address">{address}</Fact>}
        {rack !== undefined && <Fact label="Rack">{rack}</Fact>}
        {isBroker && (
          <Fact label="Leads">{`${number(node.leaderCount)} of its ${count(node.replicaCount, 'replica')}`}</Fact>
        )}
        {isBroker && <Fact label="Logs">{size(disk?.logBytes)}</Fact>}
        {isBroker && (
          <Fact label="Disk">{disk ? `${size(disk.freeBytes)} free of ${size(disk.totalBytes)}` : '–'}</Fact>
        )}
      </dl>
      {isBroker && <Meter share={disk ? 1 - disk.freeBytes / disk.totalBytes : 0} />}
      {isBroker && <FaultButtons brokerId={id} fault={node.fault} />}
    </li>
  );
}
