import { type Acl, checkAclFilter, passesFilter } from '@lograft/metadata';
import { DescribeAcls, errorFields } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenDescribeAcls } from '../../access/screens/cluster.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { ACLS_ARE_OFF, type Context } from './calls.ts';

/** DescribeAcls lists the ACLs that pass a filter, by their resource patterns. */
export function describeAcls(context: Context): Handler {
  return defineHandler(DescribeAcls, caughtUp(context, screenDescribeAcls), (filter) => {
    const fault = context.config.authorization.isOn ? checkAclFilter(filter) : ACLS_ARE_OFF;
    if (fault !== undefined) return { ...errorFields(fault), resources: [] };
    const byPattern = new Map<string, Acl & { readonly acls: Acl[] }>();
    for (const acl of context.cluster.image.acls.candidatesFor(filter)) {
      if (!passesFilter(acl, filter)) continue;
      const key = `${acl.resourceType} ${acl.patternType} ${acl.resourceName}`;
      const resource = byPattern.get(key) ?? { ...acl, acls: [] };
      resource.acls.push(acl);
      byPattern.set(key, resource);
    }
    return { ...errorFields({ ok: true }), resources: [...byPattern.values()] };
  });
}
