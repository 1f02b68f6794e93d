export { Gate } from './access/gate.ts';
export { clientHandlers } from './client-handlers.ts';
export type { ClusterView } from './cluster/cluster-view.ts';
export { consoleHandlers } from './console/handlers.ts';
export type { BrokerContext } from './context.ts';
export { ControllerChannel } from './cluster/controller-channel.ts';
export { addFirstUser } from './cluster/first-user.ts';
export { HealthCheck } from './cluster/health-check.ts';
export { BookieMembership, Membership } from './cluster/membership.ts';
export { ProducerIds } from './cluster/producer-ids.ts';
export {
  type Backlog,
  backlogService,
  MeasureBacklogs,
  measureBacklogs,
  type Position,
} from './lag/measure-backlogs.ts';
export { type Handler, peerHandler } from './server/handler.ts';
export { Durations } from './server/request-stats.ts';
export type { PasswordClaim, PasswordVerdict } from './server/sasl/password-check.ts';
export { type SecuredListener, Server } from './server/server.ts';
export { WaitingRoom } from './server/waiting-room.ts';
export { defaultReplicationFactor } from './topic-creation.ts';
export { Traffic } from './traffic.ts';
export { TransactionPeers } from './transactions/transaction-peers.ts';
