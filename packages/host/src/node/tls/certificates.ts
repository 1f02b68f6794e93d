// Throw-away certificates for tests. Node can read and verify them, but has no call that makes one.
import { generateKeyPairSync, type KeyObject, randomBytes, sign } from 'node:crypto';
import { isIPv4, isIPv6 } from 'node:net';
import { invariant } from '../../errors.ts';
import { KEYWORDS } from '../../tls/certificate-names.ts';
import { writeElement, writeObjectId } from '../../tls/der.ts';
import type { TlsIdentity } from '../../tls/options.ts';
import { writePem } from '../../tls/pem.ts';

const DAY_MS = 86_400_000;
const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

export interface CertificateRequest {
  /** A common name alone, or a whole name such as `CN=alice,OU=ops,O=Example`. A comma in a value is `\,`. */
  readonly subject: string;
  /** The names and addresses that it may serve as. When unset: loopback. */
  readonly hosts?: readonly string[];
  /** From now. Below zero, it has expired. When unset: a year. */
  readonly validForMs?: number;
}

export interface IssuedCertificate extends TlsIdentity {
  /** The key and then the chain, as `ssl.keystore.location` takes them. */
  readonly keystore: string;
}

const sequence = (...parts: Buffer[]): Buffer => writeElement(0x30, ...parts);
const TRUE = writeElement(0x01, Buffer.of(0xff));
const ECDSA_WITH_SHA256 = sequence(writeObjectId('1.2.840.10045.4.3.2'));

/** Its keys are P-256, which takes under a millisecond to make. What it issues serves a node or a client. */
export class CertificateAuthority {
  /** In PEM: what to trust. */
  readonly certificate: string;
  readonly #name: Buffer;
  readonly #key: KeyObject;
  /** The intermediate certificates between what this issues and the root. */
  readonly #chain: string;

  /** Each is foreign to every other, unless it has a `parent`. */
  constructor(
    subject = `Lograft test authority ${randomBytes(4).toString('hex')}`,
    parent?: CertificateAuthority,
  ) {
    const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    this.#name = encodeName(subject);
    this.#key = privateKey;
    this.certificate = (parent ?? this).#sign({ subject }, publicKey, [
      extension('2.5.29.19', sequence(TRUE), TRUE),
      extension('2.5.29.15', writeElement(0x03, Buffer.of(1, 0x06)), TRUE),
    ]);
    this.#chain = parent === undefined ? '' : this.certificate + parent.#chain;
  }

  issue(request: CertificateRequest): IssuedCertificate {
    const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const { hosts = LOOPBACK } = request;
    const names = hosts.length === 0 ? [] : [extension('2.5.29.17', sequence(...hosts.map(encodeHost)))];
    const certificateChain =
      this.#sign(request, publicKey, [extension('2.5.29.19', sequence()), ...names]) + this.#chain;
    const key = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
    return { key, certificateChain, keystore: key + certificateChain };
  }

  #sign(
    { subject, validForMs = 365 * DAY_MS }: CertificateRequest,
    key: KeyObject,
    extensions: Buffer[],
  ): string {
    const endMs = Date.now() + validForMs;
    const signed = sequence(
      writeElement(0xa0, writeElement(0x02, Buffer.of(2))),
      writeElement(0x02, Buffer.of(1), randomBytes(15)),
      ECDSA_WITH_SHA256,
      this.#name,
      sequence(encodeTime(Math.min(Date.now(), endMs) - DAY_MS), encodeTime(endMs)),
      encodeName(subject),
      key.export({ type: 'spki', format: 'der' }),
      writeElement(0xa3, sequence(...extensions)),
    );
    const signature = writeElement(0x03, Buffer.of(0), sign('sha256', signed, this.#key));
    return writePem('CERTIFICATE', sequence(signed, ECDSA_WITH_SHA256, signature));
  }
}

function extension(objectId: string, value: Buffer, ...critical: Buffer[]): Buffer {
  return sequence(writeObjectId(objectId), ...critical, writeElement(0x04, value));
}

function encodeName(subject: string): Buffer {
  const parts = subject.includes('=') ? subject.split(/(?<!\\),/) : [`CN=${subject}`];
  const encoded = parts.map((part) => {
    const [keyword, ...value] = part.split('=');
    const [objectId] = [...KEYWORDS].find(([, known]) => known === keyword) ?? [];
    invariant(objectId !== undefined, `a name has only ${[...KEYWORDS.values()].join(', ')}`);
    const text = writeElement(0x0c, Buffer.from(value.join('=').replaceAll('\\,', ',')));
    return writeElement(0x31, sequence(writeObjectId(objectId), text));
  });
  return sequence(...encoded.toReversed());
}

/** RFC 5280 wants two digits for the year until 2050. */
function encodeTime(wallMs: number): Buffer {
  const digits = `${new Date(wallMs).toISOString().slice(0, 19).replaceAll(/\D/g, '')}Z`;
  return digits < '2050'
    ? writeElement(0x17, Buffer.from(digits.slice(2)))
    : writeElement(0x18, Buffer.from(digits));
}

function encodeHost(host: string): Buffer {
  if (isIPv4(host)) return writeElement(0x87, Buffer.from(host.split('.').map(Number)));
  if (!isIPv6(host)) return writeElement(0x82, Buffer.from(host));
  const [head = '', tail = ''] = host.split('::').map((half) =>
    half
      .split(':')
      .map((group) => group.padStart(4, '0'))
      .join(''),
  );
  return writeElement(0x87, Buffer.from(head.padEnd(32 - tail.length, '0') + tail, 'hex'));
}
