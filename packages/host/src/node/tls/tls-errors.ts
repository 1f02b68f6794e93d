/** OpenSSL's reasons, where its own words would not tell an operator what happened. */
const CAUSES: readonly (readonly [reason: RegExp, cause: string])[] = [
  [
    /wrong version number|packet length too long|http request|record layer failure/,
    'the peer does not speak TLS, and may be using plaintext',
  ],
  [/peer did not return a certificate/, 'the peer showed no certificate, and one is required'],
  [/alert certificate required/, 'the peer requires a certificate, and none was shown'],
  [/alert unknown ca/, "the peer does not trust the authority that signed this side's certificate"],
  [/alert (?:bad certificate|certificate unknown)/, "the peer did not accept this side's certificate"],
  [/alert certificate expired/, "the peer says that this side's certificate has expired"],
  [/no shared cipher/, 'the two sides have no cipher suite in common'],
  [/unsupported protocol|alert protocol version/, 'the two sides have no version of TLS in common'],
];

/** A failed write carries OpenSSL's error in its message alone. */
export function isTlsError({ code = '' }: NodeJS.ErrnoException): boolean {
  return code.startsWith('ERR_SSL_') || code.startsWith('ERR_TLS_') || code === 'EPROTO';
}

export function describeTlsError({ message, reason }: Error & { reason?: string }): string {
  const words = reason ?? /SSL routines:[^:]*:([^:]+)/.exec(message)?.[1] ?? message;
  return CAUSES.find(([pattern]) => pattern.test(words))?.[1] ?? words;
}

/** For a certificate that OpenSSL's verification turned down. */
export function describeDistrust({ code = '', message }: NodeJS.ErrnoException): string {
  if (code === 'CERT_HAS_EXPIRED') return 'has expired';
  if (code === 'CERT_NOT_YET_VALID') return 'is not valid yet';
  if (code === 'INVALID_PURPOSE') return 'is not for this use, by its extended key usage';
  return /SELF_SIGNED|UNABLE_TO_(?:GET_ISSUER|VERIFY_LEAF)|SIGNATURE_FAILURE/.test(code)
    ? 'is not signed by a trusted authority'
    : `is not accepted: ${message}`;
}
