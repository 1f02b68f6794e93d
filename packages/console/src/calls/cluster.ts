import { ClientError } from '@lograft/client';
import { ignoreClientError } from '@lograft/client/parts';
import { formatEndpoint, messageOf } from '@lograft/host';
import { DescribeHealth, DescribeLoad, ErrorCode, type ResponseOf, SurveyCluster } from '@lograft/protocol';
import * as z from 'zod/mini';
import { type CallTable, defineCall, integer } from '../call.ts';
import type { Client } from '../client.ts';
import type { ClusterView, NodeView } from '../contract.ts';
import { CallError } from '../failure.ts';

type Survey = ResponseOf<typeof SurveyCluster>;
type Health = ResponseOf<typeof DescribeHealth>;
type Load = ResponseOf<typeof DescribeLoad>;

const UNKNOWN_NODE: Omit<NodeView, 'id'> = {
  roles: ['broker'],
  address: undefined,
  rack: undefined,
  isLive: false,
  leaderCount: 0,
  replicaCount: 0,
  disk: undefined,
  traffic: undefined,
  fault: undefined,
};

const NO_BROKER: ClusterView = {
  clusterId: '',
  controller: undefined,
  nodes: [],
  topicCount: 0,
  partitionCount: 0,
  problems: [{ severity: 'critical', message: 'No broker is serving clients.' }],
};

export const clusterCalls: CallTable<'cluster' | 'fault'> = {
  cluster: defineCall('cluster', z.strictObject({}), async (_request, client, faults) => {
    if (faults === undefined) return describeCluster(client);
    // The buttons that bring the brokers back must be there when all have been killed.
    const view = await describeCluster(client).catch((error: unknown) => {
      if (error instanceof ClientError || error instanceof CallError) return NO_BROKER;
      throw error;
    });
    const nodes = faults.nodes().map((known) => {
      const node = { ...UNKNOWN_NODE, ...view.nodes.find(({ id }) => id === known.id), ...known };
      return { ...node, isLive: node.isLive && node.fault !== 'killed' };
    });
    return { ...view, nodes };
  }),

  fault: defineCall(
    'fault',
    z.strictObject({ brokerId: integer(0), action: z.enum(['kill', 'isolate', 'heal', 'restart']) }),
    async ({ brokerId, action }, _client, faults) => {
      if (faults === undefined) throw new CallError(404, 'NOT_FOUND', 'Only lograft dev injects faults.');
      if (!faults.nodes().some(({ id }) => id === brokerId))
        throw new CallError(404, 'NOT_FOUND', `The cluster has no broker ${brokerId}.`);
      await faults.inject(brokerId, action).catch((error: unknown) => {
        throw new CallError(409, 'BROKER_NOT_AVAILABLE', messageOf(error));
      });
      return {};
    },
    { isChange: true },
  ),
};

async function describeCluster(client: Client): Promise<ClusterView> {
  const survey = await client.ask(SurveyCluster, {}, 'the cluster');
  const { clusterId, topicCount, partitionCount, mayDescribeCluster, term } = survey;
  // Asking without the right would fill the brokers' logs with denials.
  const [health, loads] = mayDescribeCluster
    ? await Promise.all([askHealth(client), askLoads(client, survey)])
    : [];
  const ids = new Set([...survey.brokers, ...(health?.nodes ?? [])].map(({ id }) => id));
  return {
    clusterId,
    controller: health && (health.controller ?? { id: undefined, term }),
    nodes: [...ids].sort((a, b) => a - b).map((id) => describeNode(id, survey, health, loads?.get(id))),
    topicCount,
    partitionCount,
    problems: health?.problems.map(({ isCritical, message }) => ({
      severity: isCritical ? 'critical' : 'warning',
      message,
    })),
  };
}

async function askHealth({ cluster }: Client): Promise<Health | undefined> {
  const health = await cluster.askAny(DescribeHealth, {}).catch(ignoreClientError);
  return health?.errorCode === ErrorCode.NONE ? health : undefined;
}

async function askLoads(client: Client, { brokers }: Survey): Promise<Map<number, Load | undefined>> {
  const loads = brokers.map(async ({ id, peerEndpoint }) => {
    const load = await client.askPromptly(peerEndpoint, (broker) => broker.request(DescribeLoad, {}));
    return [id, load] as const;
  });
  return new Map(await Promise.all(loads));
}

function describeNode(
  id: number,
  survey: Survey,
  health: Health | undefined,
  load: Load | undefined,
): NodeView {
  const broker = survey.brokers.find((each) => each.id === id);
  const node = health?.nodes.find((each) => each.id === id);
  const endpoint = broker?.clientEndpoint ?? node;
  // Without a controller nobody is fenced, so only an answer shows that a broker is up.
  const isUp = node?.state === 'up' || (node?.state === 'unknown' && load !== undefined);
  return {
    id,
    roles: (node?.roles as NodeView['roles'] | undefined) ?? ['broker'],
    address: endpoint && formatEndpoint(endpoint),
    rack: broker?.rack ?? node?.rack ?? undefined,
    isLive: node === undefined ? broker?.isLive === true : isUp,
    leaderCount: broker?.leaderCount ?? 0,
    replicaCount: broker?.replicaCount ?? 0,
    disk: node?.disk
      ? { logBytes: load?.logBytes ?? 0, freeBytes: node.disk.freeBytes, totalBytes: node.disk.capacityBytes }
      : undefined,
    traffic: load?.traffic ?? undefined,
    fault: undefined,
  };
}
