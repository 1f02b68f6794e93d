import { type Element, malformed, readElements, readObjectId } from './der.ts';

/** The attributes that RFC 2253 has a keyword for. Any other is written as numbers and hexadecimal. */
export const KEYWORDS: ReadonlyMap<string, string> = new Map([
  ['2.5.4.3', 'CN'],
  ['2.5.4.6', 'C'],
  ['2.5.4.7', 'L'],
  ['2.5.4.8', 'ST'],
  ['2.5.4.9', 'STREET'],
  ['2.5.4.10', 'O'],
  ['2.5.4.11', 'OU'],
  ['0.9.2342.19200300.100.1.1', 'UID'],
  ['0.9.2342.19200300.100.1.25', 'DC'],
]);

const VERSION_TAG = 0xa0;
const UTF8_TAG = 0x0c;
const UTF16_TAG = 0x1e;
/** PrintableString, T61String, IA5String and GeneralString. */
const LATIN1_TAGS: ReadonlySet<number> = new Set([0x13, 0x14, 0x16, 0x1b]);

const childrenOf = (element: Element | undefined): Element[] => {
  if (element === undefined) throw malformed();
  return readElements(element.content);
};

/** The names in a certificate's DER as Java's `X500Principal.getName` writes them, so that Kafka's ACLs carry over. */
export function namesIn(certificate: Buffer): { subject: string; issuer: string } {
  const [signed] = childrenOf(readElements(certificate)[0]);
  const fields = childrenOf(signed);
  const [, , issuer, , subject] = fields[0]?.tag === VERSION_TAG ? fields.slice(1) : fields;
  return { subject: formatName(subject), issuer: formatName(issuer) };
}

function formatName(name: Element | undefined): string {
  return childrenOf(name)
    .map((part) => childrenOf(part).map(formatAttribute).join('+'))
    .toReversed()
    .join(',');
}

function formatAttribute(attribute: Element): string {
  const [type, value] = childrenOf(attribute);
  if (type === undefined || value === undefined) throw malformed();
  const objectId = readObjectId(type.content);
  const keyword = KEYWORDS.get(objectId);
  const text = keyword === undefined ? undefined : textOf(value);
  return `${keyword ?? objectId}=${text === undefined ? `#${value.whole.toString('hex')}` : escape(text)}`;
}

function textOf({ tag, content }: Element): string | undefined {
  if (tag === UTF8_TAG) return content.toString('utf8');
  if (tag === UTF16_TAG && content.length % 2 === 0) return Buffer.from(content).swap16().toString('utf16le');
  return LATIN1_TAGS.has(tag) ? content.toString('latin1') : undefined;
}

/** No value can pass for a separator, so no certificate can spell another's name. */
function escape(text: string): string {
  const characters = text.split('');
  const isInk = (character: string): boolean => character !== ' ' && character !== '\r';
  const [first, last] = [characters.findIndex(isInk), characters.findLastIndex(isInk)];
  return characters
    .map((character, index) => {
      if (character === '\0') return '\\00';
      return index < first || index > last || ',=+<>#;"\\'.includes(character) ? `\\${character}` : character;
    })
    .join('');
}
