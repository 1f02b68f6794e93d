export { clientHandlers } from './client-handlers.ts';
export type { ClusterView } from './cluster/cluster-view.ts';
export { ControllerChannel } from './cluster/controller-channel.ts';
export { BookieMembership, Membership } from './cluster/membership.ts';
export { ProducerIds } from './cluster/producer-ids.ts';
export { type Handler, peerHandler } from './server/handler.ts';
export { Server } from './server/server.ts';
export { defaultReplicationFactor } from './topic-creation.ts';
export { TransactionPeers } from './transactions/transaction-peers.ts';
