import { X509Certificate } from 'node:crypto';
import {
  type DialTls,
  type Host,
  namesIn,
  NetworkError,
  OperatorError,
  PemError,
  type Timer,
  type TlsIdentity,
} from '@lograft/host';
import { checkTlsOptions, parseIdentity, parseTrusted, readPemFile } from '@lograft/host/node/keystore';
import { type PemSource, principalOf, type TlsConfig } from '../settings/index.ts';

/** Files are compared by content: times and watchers miss a swapped link, as Kubernetes makes them. */
const POLL_INTERVAL_MS = 1000;

type TlsHost = Pick<Host, 'clock' | 'logger' | 'fail'>;
type Texts = readonly [keystore: string | undefined, truststore: string | undefined];

interface Loaded {
  readonly texts: Texts;
  readonly options: DialTls;
  readonly certificate: X509Certificate | undefined;
  readonly subject: string | undefined;
  readonly principal: string | undefined;
}

/** One listener's key and certificates, kept as new as their files. Connections that are open keep what they had. */
export class TlsFiles {
  private lastRead: Texts | undefined;
  /** Of `lastRead`. A bad replacement is judged once, as decrypting a key can be slow on purpose. */
  private candidate: Promise<Loaded> | undefined;
  private lastComplaint: string | undefined;
  private timer: Timer | undefined;
  private isClosed = false;

  /** Rejects with an `OperatorError` that names the file and what to do. */
  static async open(host: TlsHost, listenerName: string, config: TlsConfig): Promise<TlsFiles> {
    const loaded = await load(listenerName, config, await readTexts(config));
    // It may yet be replaced, and this node's other listeners can serve meanwhile.
    const lapse = lapseOf(host, config, loaded);
    if (lapse !== undefined) host.logger.warn({ listener: listenerName }, lapse);
    return new TlsFiles(host, listenerName, config, loaded);
  }

  private constructor(
    private readonly host: TlsHost,
    private readonly listenerName: string,
    readonly config: TlsConfig,
    private loaded: Loaded,
  ) {
    const { keystore, truststore } = config;
    if ([keystore, truststore].some((source) => source !== undefined && 'path' in source)) this.schedule();
  }

  get options(): DialTls {
    return this.loaded.options;
  }

  /** Of this node's own certificate. */
  get principal(): string | undefined {
    return this.loaded.principal;
  }

  get expiryWallMs(): number | undefined {
    const { certificate } = this.loaded;
    return certificate && Date.parse(certificate.validTo);
  }

  close(): void {
    this.isClosed = true;
    this.timer?.cancel();
  }

  private schedule(): void {
    if (this.isClosed) return;
    const { clock, fail } = this.host;
    this.timer = clock.after(POLL_INTERVAL_MS, () => void this.poll().then(() => this.schedule(), fail));
  }

  private async poll(): Promise<void> {
    try {
      await this.reload();
    } catch (error) {
      if (!(error instanceof OperatorError)) throw error;
      const message = `The listener ${this.listenerName} keeps its old key and certificates: ${error.message}`;
      if (message !== this.lastComplaint) this.host.logger.warn({ listener: this.listenerName }, message);
      this.lastComplaint = message;
    }
  }

  private async reload(): Promise<void> {
    const { host, listenerName, config } = this;
    const texts = await readTexts(config);
    // A file that is cut between two certificates looks whole, so a change counts once it has been read twice.
    const isSteady = isSame(texts, this.lastRead);
    this.lastRead = texts;
    if (!isSteady) this.candidate = undefined;
    if (isSame(texts, this.loaded.texts)) this.lastComplaint = undefined;
    if (!isSteady || isSame(texts, this.loaded.texts)) return;

    const loaded = await (this.candidate ??= load(listenerName, config, texts));
    const lapse = texts[0] === this.loaded.texts[0] ? undefined : lapseOf(host, config, loaded);
    if (lapse !== undefined) throw new OperatorError(lapse);
    this.loaded = loaded;
    this.lastComplaint = undefined;
    host.logger.info(
      { listener: listenerName, subject: loaded.subject, validUntil: loaded.certificate?.validTo },
      `The listener ${listenerName} has reloaded its key and certificates`,
    );
  }
}

const isSame = (texts: Texts, other: Texts | undefined): boolean =>
  other !== undefined && texts.every((text, index) => text === other[index]);

async function readTexts({ keystore, truststore }: TlsConfig): Promise<Texts> {
  const read = (source: PemSource): string | Promise<string> =>
    'path' in source ? readPemFile(source.path) : source.text;
  return [await blaming(keystore, read), await blaming(truststore, read)];
}

async function load(listenerName: string, config: TlsConfig, texts: Texts): Promise<Loaded> {
  const { keystore, keyPassword, truststore, protocols, cipherSuites, verifiesHostName } = config;
  const [keystoreText = '', truststoreText = ''] = texts;
  const own = await blaming(keystore, () => {
    const identity: TlsIdentity = parseIdentity(keystoreText, keyPassword);
    const certificate = new X509Certificate(identity.certificateChain);
    return { identity, certificate, subject: namesIn(certificate.raw).subject };
  });
  const trusted = await blaming(truststore, () => parseTrusted(truststoreText));
  const verifies = verifiesHostName ? 'host' : 'chain';
  const options: DialTls = { identity: own?.identity, trusted, protocols, cipherSuites, verifies };
  await checkTlsOptions(options).catch((error: unknown) => {
    if (!(error instanceof NetworkError)) throw error;
    const sources = keystore === undefined ? '' : ` with ${keystore.name}`;
    throw new OperatorError(`The listener ${listenerName} cannot use TLS${sources}: ${error.message}.`);
  });
  const principal = own && principalOf(config.principalRules, own.subject);
  return { texts, options, certificate: own?.certificate, subject: own?.subject, principal };
}

async function blaming<T>(
  source: PemSource | undefined,
  use: (source: PemSource) => T | Promise<T>,
): Promise<T | undefined> {
  if (source === undefined) return undefined;
  try {
    return await use(source);
  } catch (error) {
    throw error instanceof PemError ? new OperatorError(`${source.name} ${error.message}.`) : error;
  }
}

function lapseOf({ clock }: TlsHost, { keystore }: TlsConfig, { certificate }: Loaded): string | undefined {
  if (keystore === undefined || certificate === undefined) return undefined;
  const { validFrom, validTo } = certificate;
  if (Date.parse(validTo) < clock.wallMs())
    return `${keystore.name} has a certificate that expired on ${validTo}, which nobody will accept.`;
  if (Date.parse(validFrom) > clock.wallMs())
    return `${keystore.name} has a certificate that is not valid until ${validFrom}.`;
  return undefined;
}
