import { DescribeCluster, EndpointType, ErrorCode, errorFields, refusal } from '@lograft/protocol';
import { screenDescribeCluster } from '../access/screens/cluster.ts';
import { ALL_CLUSTER_OPERATIONS, controllerIdForClients } from '../cluster-description.ts';
import type { BrokerContext } from '../context.ts';
import { addressOf } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

/** DescribeCluster lists the brokers, and on request those that are fenced too. */
export function describeCluster({ cluster, config }: Pick<BrokerContext, 'cluster' | 'config'>): Handler {
  return defineHandler(DescribeCluster, screenDescribeCluster, (request, { caller }) => {
    const { image, quorum } = cluster;
    if (request.endpointType !== EndpointType.BROKER) {
      const error =
        request.endpointType === EndpointType.CONTROLLER
          ? 'MISMATCHED_ENDPOINT_TYPE'
          : 'UNSUPPORTED_ENDPOINT_TYPE';
      return {
        ...errorFields(refusal(error, 'This listener describes brokers only.')),
        clusterId: '',
        brokers: [],
      };
    }
    const brokers = [...image.brokers.values()].flatMap(({ id, isFenced }) => {
      const address = addressOf(image, id, caller.listenerName);
      return address && (!isFenced || request.includeFencedBrokers)
        ? { ...address, brokerId: id, isFenced }
        : [];
    });
    return {
      errorCode: ErrorCode.NONE,
      clusterId: quorum.clusterId ?? '',
      controllerId: controllerIdForClients(cluster, config.nodeId),
      brokers: brokers.sort((a, b) => a.brokerId - b.brokerId),
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations
        ? ALL_CLUSTER_OPERATIONS
        : undefined,
    };
  });
}
