// Checks keys and certificates as users give them. Each failure is a `PemError`, to follow the name of the file or setting.
import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { constants, open } from 'node:fs/promises';
import { messageOf } from '../../errors.ts';
import type { TlsIdentity, TlsOptions } from '../../tls/options.ts';
import { PemError, readPem } from '../../tls/pem.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

const READ_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist',
  EACCES: 'cannot be read, as permission is denied',
};

export const CONVERT_PKCS12 = 'convert it with "openssl pkcs12 -in FILE -nodes -out FILE.pem"';
export const CONVERT_JKS =
  'convert it with "keytool -importkeystore -srckeystore FILE -destkeystore FILE.p12 -deststoretype PKCS12" ' +
  'and "openssl pkcs12 -in FILE.p12 -nodes -out FILE.pem"';

/** Reads PEM however an editor saved it, and tells what to do with the binary formats. */
export async function readPemFile(path: string): Promise<string> {
  const bytes = await readBounded(path).catch((error: NodeJS.ErrnoException) => {
    if (error instanceof PemError) throw error;
    throw new PemError(
      READ_FAILURES[error.code ?? ''] ?? `cannot be read (${error.code ?? messageOf(error)})`,
    );
  });
  const start = bytes.toString('hex', 0, 8);
  if (/^(?:feedfeed|cececece)/.test(start))
    throw new PemError(`is a Java keystore (JKS), and only PEM is read: ${CONVERT_JKS}`);
  if (/^30(?:80|81..|82....|83......)020103/.test(start))
    throw new PemError(`is in PKCS12, and only PEM is read: ${CONVERT_PKCS12}`);
  if (start.startsWith('308'))
    throw new PemError(
      'is in DER, and only PEM is read: convert it with "openssl x509 -inform der" or "openssl pkey -inform der"',
    );
  // PEM is ASCII, so this is all that UTF-16 needs.
  return bytes.toString('latin1').replaceAll('\0', '');
}

async function readBounded(path: string): Promise<Buffer> {
  // Opening a named pipe would otherwise wait for a writer.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw new PemError('is not a regular file');
    if (stats.size > MAX_FILE_BYTES) throw new PemError('is larger than 4 MiB');
    return await file.readFile();
  } finally {
    await file.close();
  }
}

/** `pem` holds one private key and its certificates, in any order. */
export function parseIdentity(pem: string, keyPassword: string | undefined): TlsIdentity {
  const key = parseKey(pem, keyPassword);
  const certificates = parseCertificates(pem);
  if (certificates.length === 0)
    throw new PemError(
      'has no certificate: put the one for its key after the key, and then any intermediate ones',
    );
  const own = certificates.find((certificate) => certificate.checkPrivateKey(key));
  if (own === undefined)
    throw new PemError(
      'has a private key that does not match its certificate: use the key that the certificate was issued for',
    );
  return {
    key: key.export({ type: 'pkcs8', format: 'pem' }).toString(),
    certificateChain: [own, ...certificates.filter((each) => each !== own)].join(''),
  };
}

/** Gives the certificates alone. OpenSSL would silently skip a damaged one, and all after it. */
export function parseTrusted(pem: string): string {
  const certificates = parseCertificates(pem);
  if (certificates.length === 0)
    throw new PemError(
      'has no certificate: it needs those of the authorities to trust, each from a BEGIN CERTIFICATE line',
    );
  return certificates.join('');
}

/** Rejects with a `NetworkError` if no connection could be made with these, so that a start or a reload can fail early. */
export async function checkTlsOptions(options: TlsOptions): Promise<void> {
  (await import('./tls-streams.ts')).contextOf(options);
}

function parseCertificates(pem: string): X509Certificate[] {
  const blocks = readPem(pem).filter(({ label }) => /^(?:X509 |TRUSTED )?CERTIFICATE$/.test(label));
  return blocks.map(({ text }, index) => {
    try {
      const certificate = new X509Certificate(text);
      // A public key is decoded only when it is asked for.
      Reflect.get(certificate, 'publicKey');
      return certificate;
    } catch {
      throw new PemError(`has a damaged certificate, number ${index + 1} of ${blocks.length}: copy it again`);
    }
  });
}

function parseKey(pem: string, passphrase: string | undefined): KeyObject {
  const [block, ...others] = readPem(pem).filter(({ label }) => label.endsWith('PRIVATE KEY'));
  if (block === undefined)
    throw new PemError('has no private key: put the key and its certificate together, in PEM');
  if (others.length > 0)
    throw new PemError('has more than one private key: keep only the one for its certificate');
  const isEncrypted = block.label.startsWith('ENCRYPTED') || block.text.includes('DEK-Info:');
  if (isEncrypted && passphrase === undefined)
    throw new PemError('has an encrypted private key: give its password in ssl.key.password');
  try {
    return createPrivateKey({ key: block.text, passphrase });
  } catch {
    throw new PemError(
      isEncrypted
        ? 'has a private key that ssl.key.password does not decrypt: correct the password'
        : 'has a private key that is damaged or of an unknown kind: write it again with "openssl pkey"',
    );
  }
}
