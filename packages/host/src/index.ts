export { type Clock, every, sleep, type Timer } from './clock.ts';
export { Condition } from './condition.ts';
export { type DirectoryLock, type Disk, DiskError, type File } from './disk.ts';
export {
  invariant,
  InvariantError,
  messageOf,
  NewerFormatError,
  OperatorError,
  unreachable,
} from './errors.ts';
export { guardAgainstFlood } from './flood-guard.ts';
export type { Host } from './host.ts';
export { type Logger, silentLogger } from './logger.ts';
export {
  type Accept,
  type Endpoint,
  formatEndpoint,
  type Listener,
  type Network,
  NetworkError,
  type NetworkFailure,
  parseEndpoint,
  type Socket,
  type SocketReader,
} from './network.ts';
export { type Random, randomUuid } from './random.ts';
export { namesIn } from './tls/certificate-names.ts';
export type { ClientAuth, DialTls, Handshake, ListenTls, TlsIdentity, TlsProtocol } from './tls/options.ts';
export { PemError } from './tls/pem.ts';
export type { Job, Work } from './work.ts';
