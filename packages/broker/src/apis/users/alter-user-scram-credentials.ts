import { randomUuid } from '@lograft/host';
import {
  AlterUsers,
  faultInCredential,
  faultInCredentialKey,
  nodeUserRefusal,
  type ScramCredential,
  SyncMetadata,
  type UserImage,
} from '@lograft/metadata';
import {
  AlterUserScramCredentials,
  errorFields,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
  scramKeys,
  scramMechanismOf,
} from '@lograft/protocol';
import { both, caughtUp, onCluster, type Screen } from '../../access/screen.ts';
import type { BrokerContext } from '../../context.ts';
import { alwaysScreenedHandler, type Handler } from '../../server/handler.ts';

type Request = RequestOf<typeof AlterUserScramCredentials>;

/** The request names no timeout of its own. This is within that of Kafka's clients. */
const TIMEOUT_MS = 10_000;
/** Each is hashed here, and all become one entry of the metadata log. */
const MAX_CHANGES = 10_000;
const TOO_MANY = refusal('POLICY_VIOLATION', `One request may change at most ${MAX_CHANGES} credentials.`);
const TWICE = refusal('DUPLICATE_RESOURCE', 'A user credential cannot be altered twice in the same request');
const UNKNOWN = refusal('RESOURCE_NOT_FOUND', 'Attempt to delete a user credential that does not exist');
const NO_PASSWORD = refusal('UNACCEPTABLE_CREDENTIAL', 'Salted password must not be empty');

/** Only the broker knows all who count as a node on its listeners. */
const screen: Screen<typeof AlterUserScramCredentials> = both(
  onCluster('ALTER', (denial, request) => answer(request, () => denial)),
  (request, access, serve) => {
    const changes = [...request.deletions, ...request.upsertions];
    if (changes.length > MAX_CHANGES) return answer(request, () => TOO_MANY);
    const guarded = changes.find(({ name }) => !access.mayChangeUser(name));
    const fault = guarded && nodeUserRefusal(guarded.name);
    return fault === undefined ? serve(request) : answer(request, () => fault);
  },
);

/** AlterUserScramCredentials sets or deletes one credential for each user. A salted password goes no further than here. */
export function alterUserScramCredentials({
  host,
  cluster,
  controller,
}: Pick<BrokerContext, 'host' | 'cluster' | 'controller'>): Handler {
  return alwaysScreenedHandler(
    AlterUserScramCredentials,
    caughtUp({ controller }, screen),
    async (request, { caller }) => {
      const synced = await controller.call(SyncMetadata, {}, TIMEOUT_MS);
      if (!synced.ok) return answer(request, () => synced);
      const faults = faultsByUser(cluster.image.users, request);
      const deletions = request.deletions.filter(({ name }) => !faults.has(name));
      const upsertions = request.upsertions.flatMap((upsertion) =>
        faults.has(upsertion.name) ? [] : stored(upsertion),
      );
      const change = { origin: caller, id: randomUuid(host.random), deletions, upsertions };
      const isEmpty = deletions.length + upsertions.length === 0;
      const outcome = isEmpty ? synced : await controller.call(AlterUsers, change, TIMEOUT_MS);
      return answer(request, (name) => faults.get(name) ?? outcome);
    },
  );
}

/** As in Kafka, a user's first fault counts, and a second mention is one even if it is of another mechanism. */
function faultsByUser(users: UserImage, { deletions, upsertions }: Request): Map<string, Refusal> {
  const faults = new Map<string, Refusal>();
  const mentioned = new Set<string>();
  function judge(name: string, fault: Refusal | undefined): void {
    const verdict = faults.get(name) ?? (mentioned.has(name) ? TWICE : fault);
    if (verdict !== undefined) faults.set(name, verdict);
    mentioned.add(name);
  }
  for (const { name, mechanism } of deletions) {
    const exists = users.byName.get(name)?.credentials.some((each) => each.mechanism === mechanism);
    judge(name, faultInCredentialKey(name, mechanism) ?? (exists ? undefined : UNKNOWN));
  }
  for (const { name, saltedPassword, ...credential } of upsertions)
    judge(name, faultInCredential(name, credential) ?? (saltedPassword.length > 0 ? undefined : NO_PASSWORD));
  return faults;
}

function stored(upsertion: Request['upsertions'][number]): { name: string; credential: ScramCredential }[] {
  const { name, saltedPassword, ...salting } = upsertion;
  const mechanism = scramMechanismOf(salting.mechanism);
  return mechanism ? [{ name, credential: { ...salting, ...scramKeys(mechanism, saltedPassword) } }] : [];
}

function answer(
  { deletions, upsertions }: Request,
  outcomeOf: (name: string) => Refusal | { readonly ok: true },
): ResponseInput<typeof AlterUserScramCredentials> {
  const names = new Set([...deletions, ...upsertions].map(({ name }) => name));
  return { results: [...names].sort().map((user) => ({ user, ...errorFields(outcomeOf(user)) })) };
}
