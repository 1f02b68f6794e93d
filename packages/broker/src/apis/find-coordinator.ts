import { ErrorCode, FindCoordinator } from '@lograft/protocol';
import { defineHandler, type Handler } from '../server/handler.ts';

const NO_COORDINATOR = {
  errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE,
  errorMessage: 'This cluster has no coordinator for groups or transactions.',
  nodeId: -1,
  host: '',
  port: -1,
};

/** FindCoordinator finds none. It is served because librdkafka silently sends lz4 uncompressed without it. */
export function findCoordinator(): Handler {
  return defineHandler(
    FindCoordinator,
    { operation: 'Describe', resource: 'Group' },
    ({ coordinatorKeys }) => ({
      ...NO_COORDINATOR,
      coordinators: coordinatorKeys.map((key) => ({ key, ...NO_COORDINATOR })),
    }),
  );
}
