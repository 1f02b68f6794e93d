// Who opened a connection, as far as its first bytes tell. In plaintext that is the client id. TLS hides it, so each node
// is set to prefer another cipher suite, which its ClientHello shows. The proxies thus need no key, and TLS stays end to end.

/** After the frame's length, the API key, its version and the correlation id. */
const CLIENT_ID_POSITION = 12;
/** The type of a TLS handshake record. A frame that began with it would be of over 350 MiB. */
const TLS_HANDSHAKE = 0x16;
/** After the headers of the record and the ClientHello, the version and the random bytes. */
const SESSION_ID_POSITION = 43;

/** Those of TLS 1.3, in the order of their numbers. */
const SUITES = ['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256'];
const FIRST_SUITE_NUMBER = 0x1301;

/** The value of `ssl.cipher.suites` by which node 1, 2 or 3 is known. */
export function cipherSuitesOf(nodeId: number): string {
  return [...SUITES.slice(nodeId - 1), ...SUITES.slice(0, nodeId - 1)].join(',');
}

/** A client id, or under TLS `node-N`. Undefined until enough bytes have come. */
export function callerOf(bytes: Buffer): string | undefined {
  if (bytes[0] === TLS_HANDSHAKE) {
    const suitePosition = SESSION_ID_POSITION + 1 + (bytes[SESSION_ID_POSITION] ?? Infinity) + 2;
    if (bytes.length < suitePosition + 2) return undefined;
    const index = bytes.readUInt16BE(suitePosition) - FIRST_SUITE_NUMBER;
    return index in SUITES ? `node-${index + 1}` : 'a TLS client';
  }
  const start = CLIENT_ID_POSITION + 2;
  if (bytes.length < start) return undefined;
  const end = start + bytes.readInt16BE(CLIENT_ID_POSITION);
  return bytes.length < end ? undefined : bytes.toString('utf8', start, end);
}
