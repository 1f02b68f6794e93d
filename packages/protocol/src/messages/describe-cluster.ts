import { bool, defineApi, int8, int16, int32, string, structs } from '../schema/index.ts';

export const EndpointType = { BROKER: 1, CONTROLLER: 2 } as const;

export const DescribeCluster = defineApi({
  name: 'DescribeCluster',
  key: 60,
  versions: { min: 0, max: 2 },
  flexibleFrom: 0,
  request: {
    includeClusterAuthorizedOperations: bool,
    endpointType: int8.since(1).default(EndpointType.BROKER),
    includeFencedBrokers: bool.since(2),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    endpointType: int8.since(1).default(EndpointType.BROKER),
    clusterId: string,
    controllerId: int32.default(-1),
    brokers: structs({
      brokerId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
      isFenced: bool.since(2),
    }),
    clusterAuthorizedOperations: int32.default(-2_147_483_648),
  },
});
