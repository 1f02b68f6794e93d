import { type Random, randomUuid } from '@lograft/host';
import {
  type AddFirstUser,
  type AlterUsers,
  type Authorizer,
  faultInCredential,
  type MetadataRecord,
  nodeUserRefusal,
  principalOf,
  type ScramCredential,
  type UserImage,
} from '@lograft/metadata';
import { type Refusal, refusal, type RequestOf } from '@lograft/protocol';
import { type ControllerConfig, decided, type Decision } from './decision.ts';

const MAX_USERS = 100_000;
const DECOY_KEY_BYTES = 32;

/** The broker has guarded the users that count as a node there. Others may do so only here. */
export function checkNodeLogins(
  authorizer: Authorizer,
  { nodeLogins }: Pick<ControllerConfig, 'nodeLogins'>,
  { origin, deletions, upsertions }: RequestOf<typeof AlterUsers>,
): Refusal | undefined {
  const isNode = (principal: string): boolean =>
    nodeLogins.some(({ username }) => principalOf(username) === principal) ||
    authorizer.actsAsNode({ principal, address: origin.address });
  if (authorizer.isOn || nodeLogins.length === 0 || isNode(origin.principal)) return undefined;
  const guarded = [...deletions, ...upsertions].find(({ name }) => isNode(principalOf(name)));
  return guarded && nodeUserRefusal(guarded.name);
}

/** A user keeps its id and its super-user mark for as long as it has any credential. */
export function alterUsers(
  users: UserImage,
  random: Random,
  { id, deletions, upsertions }: Omit<RequestOf<typeof AlterUsers>, 'origin'>,
): Decision {
  if (users.hasCarriedOut(id)) return decided([]);
  const fault = upsertions.map(({ name, credential }) => faultInCredential(name, credential)).find(Boolean);
  if (fault !== undefined) return fault;
  if (users.byName.size + upsertions.filter(({ name }) => !users.byName.has(name)).length > MAX_USERS)
    return refusal('POLICY_VIOLATION', `A cluster may have at most ${MAX_USERS} users.`);

  function replace(name: string, mechanism: number, added: ScramCredential[]): MetadataRecord {
    const user = users.byName.get(name) ?? { name, id, isSuperUser: false, credentials: [] };
    const kept = user.credentials.filter((credential) => credential.mechanism !== mechanism);
    return { kind: 'user', value: { ...user, credentials: [...kept, ...added] } };
  }
  return decided([
    { kind: 'userChanges', value: { ids: [id] } },
    ...(users.decoyKey === undefined && upsertions.length > 0 ? [newDecoyKey(random)] : []),
    ...deletions.map(({ name, mechanism }) => replace(name, mechanism, [])),
    ...upsertions.map(({ name, credential }) => replace(name, credential.mechanism, [credential])),
  ]);
}

export function addFirstUser(
  users: UserImage,
  random: Random,
  { name, credentials }: RequestOf<typeof AddFirstUser>,
): Decision {
  if (users.decoyKey !== undefined) return decided([]);
  const fault = credentials.map((credential) => faultInCredential(name, credential)).find(Boolean);
  const value = { name, id: randomUuid(random), isSuperUser: true, credentials };
  return fault ?? decided([newDecoyKey(random), { kind: 'user', value }]);
}

function newDecoyKey(random: Random): MetadataRecord {
  return { kind: 'decoyKey', value: { key: random.bytes(DECOY_KEY_BYTES) } };
}
