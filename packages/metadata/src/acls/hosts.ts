// An ACL's host is an IP address or a CIDR range. Addresses are compared as numbers, since Java writes ::1 in full.
import * as z from 'zod/mini';

export interface Subnet {
  readonly widthBits: 32 | 128;
  readonly address: bigint;
  readonly prefixBits: number;
}

/** What an IPv4 client's address begins with on a socket of both families. */
const IPV4_MAPPED = 0xffffn;

/** A lone address is the range of just itself. */
export function parseSubnet(text: string): Subnet | undefined {
  const [, host = '', prefix] = /^([^/%]+)(?:%[^/]+)?(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const widthBits = host.includes(':') ? 128 : 32;
  const address = widthBits === 32 ? parseIpv4(host) : parseIpv6(host);
  const prefixBits = prefix === undefined ? widthBits : Number(prefix);
  if (address === undefined || prefixBits > widthBits) return undefined;
  return address >> 32n === IPV4_MAPPED && prefixBits >= 96
    ? { widthBits: 32, address: address & 0xffff_ffffn, prefixBits: prefixBits - 96 }
    : { widthBits, address, prefixBits };
}

export function subnetHolds({ widthBits, address, prefixBits }: Subnet, host: Subnet): boolean {
  return widthBits === host.widthBits && (address ^ host.address) >> BigInt(widthBits - prefixBits) === 0n;
}

function parseIpv4(text: string): bigint | undefined {
  if (!z.regexes.ipv4.test(text)) return undefined;
  return text.split('.').reduce((sum, part) => (sum << 8n) | BigInt(part), 0n);
}

function parseIpv6(text: string): bigint | undefined {
  const url = `http://[${text}]`;
  if (!/^[\da-f:.]+$/i.test(text) || !URL.canParse(url)) return undefined;
  // A URL's host has only hexadecimal groups, and at most one `::`.
  const [head = [], tail = []] = new URL(url).hostname
    .slice(1, -1)
    .split('::')
    .map((side) => (side === '' ? [] : side.split(':')));
  const groups = [...head, ...Array.from({ length: 8 - head.length - tail.length }, () => '0'), ...tail];
  return groups.reduce((sum, group) => (sum << 16n) | BigInt(`0x${group}`), 0n);
}
