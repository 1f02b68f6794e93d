import { type Acl, AddAcls, checkAcl, MAX_ACLS_PER_REQUEST } from '@lograft/metadata';
import { type Caller, CreateAcls, errorFields, type Refusal, refusal } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenCreateAcls } from '../../access/screens/cluster.ts';
import { outcomeAt } from '../../cluster/controller-channel.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { ACLS_ARE_OFF, type Context, TIMEOUT_MS } from './calls.ts';

const TOO_MANY = refusal('POLICY_VIOLATION', `One request may create at most ${MAX_ACLS_PER_REQUEST} ACLs.`);

/** CreateAcls answers once the ACLs are committed and hold on this broker. One that exists already is no error. */
export function createAcls(context: Context): Handler {
  return defineHandler(CreateAcls, caughtUp(context, screenCreateAcls), async ({ creations }, { caller }) => {
    if (!context.config.authorization.isOn)
      return { results: creations.map(() => errorFields(ACLS_ARE_OFF)) };
    if (creations.length > MAX_ACLS_PER_REQUEST)
      return { results: creations.map(() => errorFields(TOO_MANY)) };
    const acls = creations.map((creation) => ({ ...creation, patternType: creation.resourcePatternType }));
    return { results: (await add(context, acls, caller)).map(errorFields) };
  });
}

async function add(
  { host, cluster, controller }: Context,
  wanted: readonly Acl[],
  origin: Caller,
): Promise<({ readonly ok: true } | Refusal)[]> {
  const deadlineMs = host.clock.monotonicMs() + TIMEOUT_MS;
  const faults = wanted.map(checkAcl);
  const acls = wanted.filter((_, position) => faults[position] === undefined);
  // A round is repeated only if an ACL was removed meanwhile, and the deadline ends them all.
  for (;;) {
    const { removedCount } = cluster.image.acls;
    const remainingMs = deadlineMs - host.clock.monotonicMs();
    const added = await controller.call(AddAcls, { origin, removedCount, acls }, remainingMs);
    if (added.ok && added.reply.isStale) continue;
    let position = 0;
    return faults.map((fault) => fault ?? outcomeAt(added, position++));
  }
}
