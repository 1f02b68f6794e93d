import { ACL_WILDCARD, AclPatternType, AclResourceType } from '@lograft/protocol';
import { damaged, type MetadataRecord } from '../records.ts';
import { type Acl, type AclFilter, aclKey, checkAcl } from './acl.ts';
import { parseSubnet, type Subnet } from './hosts.ts';

export interface StoredAcl extends Acl {
  /** Never given out again, so that a late request to remove an ACL spares a newer one that says the same. */
  readonly id: number;
  readonly subnet: Subnet | undefined;
}

type AclRecord = Extract<MetadataRecord, { kind: 'acl' | 'removeAcl' | 'aclIds' }>;
export type AclsByPrincipal = Map<string, Set<StoredAcl>>;

/** The ACLs of one type of resource, by the name in their patterns. No map or set is left empty. */
interface Patterns {
  readonly literal: Map<string, AclsByPrincipal>;
  /** By length first, so that a name is looked up only at the lengths at which some prefix ends. */
  readonly prefixed: Map<number, Map<string, AclsByPrincipal>>;
}

/** The cluster's ACLs, indexed so that a question costs no more for those of other resources and principals. */
export class AclImage {
  private readonly stored = new Map<number, StoredAcl>();
  private readonly keys = new Set<string>();
  private readonly byPrincipal: AclsByPrincipal = new Map();
  private readonly byType = new Map<number, Patterns>();
  private firstFreeId = 0;

  get byId(): ReadonlyMap<number, StoredAcl> {
    return this.stored;
  }

  get nextId(): number {
    return this.firstFreeId;
  }

  /** How many the cluster has ever removed. */
  get removedCount(): number {
    return this.firstFreeId - this.stored.size;
  }

  /** Rises with every change. */
  get changeCount(): number {
    return this.firstFreeId + this.removedCount;
  }

  has(acl: Acl): boolean {
    return this.keys.has(aclKey(acl));
  }

  of(principal: string): Iterable<StoredAcl> {
    return this.byPrincipal.get(principal) ?? [];
  }

  /** One entry for each pattern that covers the resource and has ACLs: its name, the wildcard, and its prefixes. */
  covering(resourceType: number, name: string): AclsByPrincipal[] {
    const patterns = this.byType.get(resourceType);
    if (patterns === undefined) return [];
    const found = [patterns.literal.get(ACL_WILDCARD)];
    if (name !== ACL_WILDCARD) found.push(patterns.literal.get(name));
    for (const [length, prefixes] of patterns.prefixed)
      if (length <= name.length) found.push(prefixes.get(name.slice(0, length)));
    return found.filter((acls) => acls !== undefined);
  }

  /** All that could pass the filter, and as few others as the indexes allow. */
  candidatesFor({ resourceTypeFilter, resourceNameFilter, principalFilter }: AclFilter): StoredAcl[] {
    if (resourceTypeFilter === AclResourceType.ANY || resourceNameFilter === null)
      return [...(principalFilter === null ? this.stored.values() : this.of(principalFilter))];
    return this.covering(resourceTypeFilter, resourceNameFilter)
      .flatMap((acls) => (principalFilter === null ? [...acls.values()] : (acls.get(principalFilter) ?? [])))
      .flatMap((acls) => [...acls]);
  }

  reset(): void {
    for (const index of [this.stored, this.keys, this.byPrincipal, this.byType]) index.clear();
    this.firstFreeId = 0;
  }

  replay({ kind, value }: AclRecord): void {
    if (kind === 'acl') this.add({ ...value, subnet: parseSubnet(value.host) });
    else if (kind === 'removeAcl') this.remove(value.id);
    else if (value.nextId >= this.firstFreeId) this.firstFreeId = value.nextId;
    else throw damaged(`the used ACL id ${value.nextId} as the next`);
  }

  *records(): Generator<AclRecord> {
    for (const value of this.stored.values()) yield { kind: 'acl', value };
    yield { kind: 'aclIds', value: { nextId: this.firstFreeId } };
  }

  private add(acl: StoredAcl): void {
    const isIdFree = acl.id >= this.firstFreeId && acl.id < Number.MAX_SAFE_INTEGER;
    if (!isIdFree || this.has(acl) || checkAcl(acl) !== undefined)
      throw damaged(`the impossible ACL ${acl.id}`);
    this.firstFreeId = acl.id + 1;
    this.stored.set(acl.id, acl);
    this.keys.add(aclKey(acl));
    const onResource = ensure(this.namesLike(acl), acl.resourceName, (): AclsByPrincipal => new Map());
    for (const index of [this.byPrincipal, onResource])
      ensure(index, acl.principal, () => new Set()).add(acl);
  }

  private remove(id: number): void {
    const acl = this.stored.get(id);
    if (acl === undefined) throw damaged(`the unknown ACL ${id}`);
    const { resourceType, resourceName, principal } = acl;
    this.stored.delete(id);
    this.keys.delete(aclKey(acl));
    const names = this.namesLike(acl);
    for (const index of [this.byPrincipal, names.get(resourceName)]) {
      index?.get(principal)?.delete(acl);
      dropIfEmpty(index, principal);
    }
    dropIfEmpty(names, resourceName);
    dropIfEmpty(this.byType.get(resourceType)?.prefixed, resourceName.length);
  }

  private namesLike({ resourceType, resourceName, patternType }: Acl): Map<string, AclsByPrincipal> {
    const patterns = ensure(this.byType, resourceType, () => ({ literal: new Map(), prefixed: new Map() }));
    return patternType === AclPatternType.LITERAL
      ? patterns.literal
      : ensure(patterns.prefixed, resourceName.length, () => new Map());
  }
}

function ensure<Key, Value>(map: Map<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

function dropIfEmpty<Key>(map: Map<Key, { readonly size: number }> | undefined, key: Key): void {
  if (map?.get(key)?.size === 0) map.delete(key);
}
