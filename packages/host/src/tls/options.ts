export type TlsProtocol = 'TLSv1.2' | 'TLSv1.3';
export type ClientAuth = 'none' | 'requested' | 'required';

/** In PEM. The key is not encrypted, and its own certificate comes first. */
export interface TlsIdentity {
  readonly key: string;
  readonly certificateChain: string;
}

/** Preparing these is costly and is done once for each object, so keep the object until something changes. */
export interface TlsOptions {
  readonly identity?: TlsIdentity | undefined;
  /** In PEM. When unset: the public authorities that Node knows. */
  readonly trusted?: string | undefined;
  /** When unset or empty: both. */
  readonly protocols?: readonly TlsProtocol[] | undefined;
  /** By their standard names, as Java has them. When unset or empty: Node's. */
  readonly cipherSuites?: readonly string[] | undefined;
}

export interface DialTls extends TlsOptions {
  /** `host`: the peer's certificate is trusted and names the host. `chain`: it is trusted. */
  readonly verifies: 'host' | 'chain' | 'nothing';
  /** The name to ask for and to verify, in place of the dialled host. */
  readonly serverName?: string | undefined;
}

export interface ListenTls {
  readonly clientAuth: ClientAuth;
  /** Asked for each connection, so that certificates can change while the listener stays. */
  readonly current: () => TlsOptions;
}

/**
 * Resolves with the subject of the client's verified certificate, in the form of RFC 2253, if it showed one. Only
 * then may the socket be read or written. It rejects with a `NetworkError` if the socket closes first, whoever closed it.
 */
export type Handshake = Promise<string | undefined>;
