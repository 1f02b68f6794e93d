export { Connection, type ConnectionError, isConnectionError, type LeasedResponse } from './connection.ts';
export { FRAME_PREFIX_BYTES, FrameReader } from './frame-reader.ts';
export * from './headers.ts';
export * from './service.ts';
export { watchPeer } from './watch-peer.ts';
