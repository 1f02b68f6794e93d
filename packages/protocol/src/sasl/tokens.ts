// The messages of PLAIN (RFC 4616) and SCRAM (RFC 5802). A parser gives undefined for what it cannot read,
// and never says more, since a token may hold a password.
import { isUtf8 } from 'node:buffer';
import type { Salting } from './scram-keys.ts';

/** Far above any real token. It bounds what a stranger can have parsed, hashed and kept. */
const MAX_TOKEN_BYTES = 8192;

const NAME = '(?:[^\\0=,]|=2C|=3D)+';
const NONCE = '[\\x21-\\x2b\\x2d-\\x7e]+';
const BASE64 = '(?:[A-Za-z\\d+/]{4})*(?:[A-Za-z\\d+/]{3}=|[A-Za-z\\d+/]{2}==)?';
const EXTENSIONS = '(?:,[A-Za-z]+=[^\\0,]+)*';

// `y` is a client that could bind to the TLS channel, and has seen that the server cannot.
const CLIENT_FIRST = new RegExp(`^([ny],(?:a=(${NAME}))?,)(n=(${NAME}),r=(${NONCE})${EXTENSIONS})$`);
const SERVER_FIRST = new RegExp(`^r=(${NONCE}),s=(${BASE64}),i=(\\d{1,10})${EXTENSIONS}$`);
const CLIENT_FINAL = new RegExp(`^(c=(${BASE64}),r=(${NONCE})${EXTENSIONS}),p=(${BASE64})$`);
const SERVER_FINAL = new RegExp(`^v=(${BASE64})${EXTENSIONS}$`);
const PLAIN = new RegExp('^([^\\0]*)\\0([^\\0]+)\\0([^\\0]+)$');

/** Who logs in, and whom they ask to act as: nobody else, if it is empty. */
interface Identity {
  readonly username: string;
  readonly authorizationId: string;
}

export interface ClientFirst extends Identity {
  readonly header: string;
  /** The message without its header, as it enters the transcript. */
  readonly bare: string;
  readonly nonce: string;
}

interface ClientFinal {
  readonly header: string;
  readonly nonce: string;
  readonly withoutProof: string;
  readonly proof: Buffer;
}

export function parsePlain(token: Buffer): (Identity & { readonly password: string }) | undefined {
  const [all, authorizationId = '', username = '', password = ''] = match(PLAIN, token);
  return all === undefined ? undefined : { authorizationId, username, password };
}

export function parseClientFirst(token: Buffer): ClientFirst | undefined {
  const [all, header = '', actAs = '', bare = '', name = '', nonce = ''] = match(CLIENT_FIRST, token);
  if (all === undefined) return undefined;
  return { header, bare, nonce, username: unescapeName(name), authorizationId: unescapeName(actAs) };
}

export function parseServerFirst(token: Buffer): (Salting & { readonly nonce: string }) | undefined {
  const [all, nonce = '', salt = '', iterations] = match(SERVER_FIRST, token);
  return all === undefined ? undefined : { nonce, salt: fromBase64(salt), iterations: Number(iterations) };
}

export function parseClientFinal(token: Buffer): ClientFinal | undefined {
  const [all, withoutProof = '', header = '', nonce = '', proof = ''] = match(CLIENT_FINAL, token);
  if (all === undefined) return undefined;
  return { header: fromBase64(header).toString(), nonce, withoutProof, proof: fromBase64(proof) };
}

/** The server's signature. */
export function parseServerFinal(token: Buffer): Buffer | undefined {
  const [, signature] = match(SERVER_FINAL, token);
  return signature === undefined ? undefined : fromBase64(signature);
}

export function escapeName(name: string): string {
  return name.replace(/[=,]/g, (character) => (character === '=' ? '=3D' : '=2C'));
}

function unescapeName(name: string): string {
  return name.replace(/=3D|=2C/g, (escape) => (escape === '=3D' ? '=' : ','));
}

function match(pattern: RegExp, token: Buffer): readonly (string | undefined)[] {
  return (token.length <= MAX_TOKEN_BYTES && isUtf8(token) && pattern.exec(token.toString())) || [];
}

function fromBase64(text: string): Buffer {
  return Buffer.from(text, 'base64');
}
