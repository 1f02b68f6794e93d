import {
  type Acl,
  type AclFilter,
  checkAclFilter,
  type Image,
  MAX_ACLS_PER_REQUEST,
  passesFilter,
  RemoveAcls,
  SyncMetadata,
} from '@lograft/metadata';
import { DeleteAcls, errorFields, type Refusal, refusal, type ResponseInput } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenDeleteAcls } from '../../access/screens/cluster.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { ACLS_ARE_OFF, type Context, TIMEOUT_MS } from './calls.ts';

type Found = { readonly ok: true; readonly acls: (Acl & { readonly id: number })[] } | Refusal;

/** Of one request, whose filters times the cluster's ACLs could otherwise stall the node. */
const MAX_COMPARISONS = 2_000_000;
const TOO_MANY = refusal(
  'INVALID_REQUEST',
  `One request may delete at most ${MAX_ACLS_PER_REQUEST} ACLs. Use fewer or narrower filters.`,
);
const TOO_BROAD = refusal('INVALID_REQUEST', 'The request has too many filters, or too many broad ones.');

/** DeleteAcls turns filters into ids first, so that a repeat of its request can never delete a later ACL. */
export function deleteAcls(context: Context): Handler {
  const { host, config, cluster, controller } = context;
  return defineHandler(DeleteAcls, caughtUp(context, screenDeleteAcls), async ({ filters }, { caller }) => {
    const deadlineMs = host.clock.monotonicMs() + TIMEOUT_MS;
    const synced = config.authorization.isOn
      ? await controller.call(SyncMetadata, {}, TIMEOUT_MS)
      : ACLS_ARE_OFF;
    const found = synced.ok ? find(cluster.image, filters) : synced;
    if ('ok' in found) return respond(filters.map(() => found));
    const ids = found.flatMap((each) => (each.ok ? each.acls.map(({ id }) => id) : []));
    const remainingMs = deadlineMs - host.clock.monotonicMs();
    const removed = await controller.call(RemoveAcls, { origin: caller, ids }, remainingMs);
    return respond(found.map((each) => (removed.ok || !each.ok ? each : removed)));
  });
}

function find({ acls: stored }: Image, filters: readonly AclFilter[]): Found[] | Refusal {
  if (filters.length > MAX_ACLS_PER_REQUEST) return TOO_BROAD;
  const found: Found[] = [];
  let comparisonCount = 0;
  let matchCount = 0;
  for (const filter of filters) {
    const fault = checkAclFilter(filter);
    const candidates = fault === undefined ? stored.candidatesFor(filter) : [];
    const acls = candidates.filter((acl) => passesFilter(acl, filter));
    if ((matchCount += acls.length) > MAX_ACLS_PER_REQUEST) return TOO_MANY;
    if ((comparisonCount += candidates.length) > MAX_COMPARISONS) return TOO_BROAD;
    found.push(fault ?? { ok: true, acls });
  }
  return found;
}

function respond(found: readonly Found[]): ResponseInput<typeof DeleteAcls> {
  return {
    filterResults: found.map((each) => ({
      ...errorFields(each),
      matchingAcls: each.ok ? each.acls.map((acl) => ({ ...acl, ...errorFields(each) })) : [],
    })),
  };
}
