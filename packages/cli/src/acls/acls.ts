// It prints what `kafka-acls` prints, but in order.
import type { Acl, Admin } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { chooseAction } from '../actions.ts';
import { printable, tell } from '../output.ts';
import { counted } from '../progress.ts';
import { ask } from '../prompt.ts';
import { report } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import type { AclsFlags } from './flags.ts';
import { type Entry, type Resource, resourcesOf, type Selection, selectionsOf } from './selection.ts';

const OF_ENTRIES = [
  'allow-principal',
  'deny-principal',
  'allow-host',
  'deny-host',
  'operation',
  'producer',
  'consumer',
  'idempotent',
] as const;

export async function acls(flags: AclsFlags): Promise<void> {
  const action = chooseAction('lograft acls', flags, {
    add: OF_ENTRIES,
    remove: OF_ENTRIES,
    list: ['principal'],
  });
  if (action === 'list') return withAdmin(flags, (admin) => list(admin, flags));
  const selections = selectionsOf(flags);
  if (action === 'remove' && !flags.force && !process.stdin.isTTY)
    throw new OperatorError('--remove needs --force, since there is no terminal at which to ask.');
  await withAdmin(flags, (admin) => (action === 'add' ? add : remove)(admin, selections, flags));
}

async function add(admin: Admin, selections: readonly Selection[], flags: AclsFlags): Promise<void> {
  const added: Acl[] = [];
  const existing: Acl[] = [];
  const lines: string[] = [];
  for (const { resource, entries } of selections) {
    const present = new Set((await admin.listAcls(resource)).map(entryText));
    const wanted = entries.map((entry) => ({ ...resource, ...entry }) as Acl);
    const old = wanted.filter((acl) => present.has(entryText(acl)));
    const fresh = wanted.filter((acl) => !present.has(entryText(acl)));
    lines.push(
      ...old.map((acl) => `Acl (pattern=${resourceText(acl)}, entry=${entryText(acl)}) already exists.`),
    );
    if (fresh.length > 0)
      lines.push(`Adding ACLs for resource \`${resourceText(resource)}\`: `, ...indented(fresh), '');
    existing.push(...old);
    added.push(...fresh);
  }
  await admin.createAcls(added);
  await report(flags, { added, existing }, () => lines);
}

async function remove(admin: Admin, selections: readonly Selection[], flags: AclsFlags): Promise<void> {
  const confirmed: Selection[] = [];
  for (const selection of selections)
    if (flags.force || (await isConfirmed(selection))) confirmed.push(selection);
  const removed = await admin.deleteAcls(
    confirmed.flatMap(({ resource, entries }) =>
      entries.length === 0 ? [resource] : entries.map((entry) => ({ ...resource, ...entry })),
    ),
  );
  // Kafka's tool is silent even if nothing has matched, which leaves an operator believing that access has ended.
  await tell(`Removed ${counted(removed.length, 'ACL')}.`);
  await report(flags, { removed }, () => []);
}

async function isConfirmed({ resource, entries }: Selection): Promise<boolean> {
  const filter = `resource filter \`${resourceText(resource)}\`? (y/n)\n`;
  const question =
    entries.length === 0
      ? `Are you sure you want to delete all ACLs for ${filter}`
      : ['Are you sure you want to remove ACLs: ', ...indented(entries), ` from ${filter}`].join('\n');
  return /^\s*y(?:es)?\s*$/i.test(await ask(question));
}

async function list(admin: Admin, flags: AclsFlags): Promise<void> {
  const resources = resourcesOf(flags);
  const listed = await Promise.all(
    (resources.length > 0 ? resources : [{}]).map((filter) => admin.listAcls(filter)),
  );
  // With `match`, one ACL may cover several of the resources.
  const distinct = new Map(listed.flat().map((acl) => [resourceText(acl) + entryText(acl), acl]));
  const principals = flags.principal && [...new Set(flags.principal)];
  const found = [...distinct.values()].filter(({ principal }) => principals?.includes(principal) ?? true);
  await report(
    flags,
    { acls: found },
    () =>
      principals?.flatMap((wanted) => [
        `ACLs for principal \`${printable(wanted)}\``,
        ...listing(found.filter(({ principal }) => principal === wanted)),
      ]) ?? listing(found),
  );
}

function listing(found: readonly Acl[]): string[] {
  const byResource = new Map<string, string[]>();
  for (const acl of found) {
    const lines = byResource.get(resourceText(acl)) ?? [];
    lines.push(`\t${entryText(acl)}`);
    byResource.set(resourceText(acl), lines);
  }
  return [...byResource].flatMap(([resource, lines]) => [
    `Current ACLs for resource \`${resource}\`:`,
    ...lines,
    '',
  ]);
}

/** Kafka's tool has a space before the first. */
function indented(entries: readonly Entry[]): string[] {
  return entries.map((entry, index) => `${index === 0 ? ' ' : ''}\t${entryText(entry)}`);
}

function resourceText({ resourceType, resourceName, patternType }: Resource): string {
  return printable(
    `ResourcePattern(resourceType=${resourceType}, name=${resourceName}, patternType=${patternType ?? 'ANY'})`,
  );
}

function entryText({ principal, host, operation, permission }: Entry): string {
  return printable(
    `(principal=${principal}, host=${host}, operation=${operation}, permissionType=${permission})`,
  );
}
