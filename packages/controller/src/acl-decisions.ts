import { aclKey, type AddAcls, checkAcl, type Image, type MetadataRecord } from '@lograft/metadata';
import { errorFields, type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { decided, type Decision } from './decision.ts';

type Request = RequestOf<typeof AddAcls>;

/** Every node holds them all. */
const MAX_ACLS = 100_000;
const TOO_MANY = refusal('POLICY_VIOLATION', `The cluster may have at most ${MAX_ACLS} ACLs.`);

/** Each ACL succeeds or fails by itself. */
export function addAcls(
  { acls: stored }: Image,
  { removedCount, acls }: Request,
): Decision<{ isStale?: boolean; outcomes?: ReturnType<typeof errorFields>[] }> {
  if (removedCount !== stored.removedCount) return { ok: true, records: [], reply: { isStale: true } };
  const records: MetadataRecord[] = [];
  const newKeys = new Set<string>();

  function add(acl: Request['acls'][number]): Refusal | undefined {
    const fault = checkAcl(acl);
    if (fault !== undefined || stored.has(acl) || newKeys.has(aclKey(acl))) return fault;
    if (stored.byId.size + records.length >= MAX_ACLS) return TOO_MANY;
    newKeys.add(aclKey(acl));
    records.push({ kind: 'acl', value: { ...acl, id: stored.nextId + records.length } });
    return undefined;
  }

  return { ok: true, records, reply: { outcomes: acls.map((acl) => errorFields(add(acl) ?? { ok: true })) } };
}

export function removeAcls({ acls }: Image, ids: readonly number[]): Decision {
  const present = [...new Set(ids)].filter((id) => acls.byId.has(id));
  return decided(present.map((id) => ({ kind: 'removeAcl', value: { id } })));
}
