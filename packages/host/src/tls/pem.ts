/** A key or certificate that cannot be used. The message follows the name of its source, and holds none of its text. */
export class PemError extends Error {
  override readonly name = 'PemError';
}

export interface PemBlock {
  /** Such as `CERTIFICATE` or `PRIVATE KEY`. */
  readonly label: string;
  readonly bytes: Buffer;
  /** The block alone, laid out as OpenSSL needs it. */
  readonly text: string;
}

const MARKER = /-----(BEGIN|END) ([A-Z\d ]{1,40})-----/g;
/** What OpenSSL's older format puts before an encrypted key. */
const ENCRYPTION_HEADERS = /^\s*Proc-Type: ?4,ENCRYPTED\s*DEK-Info: ?([\w-]{1,30},(?:[\dA-F]{16}){1,2})/i;

/** Like Kafka, skips what is between blocks, and needs no line breaks: a settings file drops them. */
export function readPem(text: string): PemBlock[] {
  const blocks: PemBlock[] = [];
  let open: { label: string; start: number } | undefined;
  let end = 0;
  for (const { 0: marker, 1: kind, 2: label = '', index } of text.matchAll(MARKER)) {
    end = index + marker.length;
    if (kind === 'BEGIN' && open === undefined) {
      open = { label, start: end };
      continue;
    }
    if (kind === 'BEGIN' || open?.label !== label)
      throw new PemError('has BEGIN and END lines that do not pair up');
    blocks.push(toBlock(label, text.slice(open.start, index)));
    open = undefined;
  }
  if (open !== undefined || (blocks.length > 0 && /(?:^|\n)-/.test(text.slice(end))))
    throw new PemError('is cut short, as its last block has no END line');
  return blocks;
}

function toBlock(label: string, body: string): PemBlock {
  const [headers = '', cipher] = ENCRYPTION_HEADERS.exec(body) ?? [];
  const base64 = body.slice(headers.length).replaceAll(/\s/g, '');
  if (!/^[A-Za-z\d+/]+={0,2}$/.test(base64)) throw new PemError(`has a ${label} that is not base64`);
  const bytes = Buffer.from(base64, 'base64');
  const preface = cipher === undefined ? '' : `Proc-Type: 4,ENCRYPTED\nDEK-Info: ${cipher}\n\n`;
  return { label, bytes, text: writePem(label, bytes, preface) };
}

export function writePem(label: string, bytes: Buffer, preface = ''): string {
  const lines = bytes.toString('base64').replaceAll(/.{1,64}/g, '$&\n');
  return `-----BEGIN ${label}-----\n${preface}${lines}-----END ${label}-----\n`;
}
