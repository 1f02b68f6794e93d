import { findProblems, findStopBlockers } from '@lograft/metadata';
import { DescribeHealth, ErrorCode, errorFields, refusal } from '@lograft/protocol';
import { screenDescribeHealth } from '../access/screens/cluster.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

const NO_NODE = -1;

/** DescribeHealth judges the cluster here, so that the partitions need not travel to the client. */
export function describeHealth({ cluster, health }: Pick<BrokerContext, 'cluster' | 'health'>): Handler {
  return defineHandler(DescribeHealth, screenDescribeHealth, async ({ nodeIdToStop }) => {
    const snapshot = await health.snapshot();
    const { controller, nodes, quorum } = snapshot;
    const has = (nodeId: number): boolean => nodes.some(({ id }) => id === nodeId);
    if (nodeIdToStop !== NO_NODE && controller !== null && !has(nodeIdToStop))
      return errorFields(refusal('INVALID_REQUEST', `The cluster has no node ${nodeIdToStop}.`));
    const { version, releases } = cluster.image.formats;
    return {
      errorCode: ErrorCode.NONE,
      clusterId: cluster.quorum.clusterId ?? '',
      formatVersion: version,
      controller,
      nodes: nodes.map((node) => ({ ...node, release: releases.get(node.id)?.name ?? null })),
      departedNodeIds: cluster.image.unregisteredNodeIds().filter((id) => !has(id)),
      quorum,
      problems: findProblems(snapshot),
      stopBlockers: nodeIdToStop === NO_NODE ? [] : findStopBlockers(snapshot, nodeIdToStop),
    };
  });
}
