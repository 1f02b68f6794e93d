// What the APIs for access answer on a broker without ACLs. `../secured` has the scripts for one with them.
import {
  CreateAcls,
  DeleteAcls,
  DescribeAcls,
  DescribeClientQuotas,
  QuotaMatch,
  SaslAuthenticate,
  SaslHandshake,
} from '@lograft/protocol';
import { aclOf, EVERY_ACL } from '../../support/guarded-requests.ts';
import { type Script, versionsOf } from '../harness.ts';

export const scripts: Record<string, Script> = {
  async 'no authorizer'(probe) {
    for (const version of versionsOf(CreateAcls)) {
      await probe.call(CreateAcls, version, { creations: [aclOf('READ TOPIC', 'a', 'User:a')] });
      await probe.call(DescribeAcls, version, EVERY_ACL);
      await probe.call(DeleteAcls, version, { filters: [EVERY_ACL] });
    }
  },

  async 'a login where none is asked for'(probe) {
    for (const version of versionsOf(SaslHandshake))
      await probe.call(SaslHandshake, version, { mechanism: 'PLAIN' });
    for (const version of versionsOf(SaslAuthenticate))
      await probe.call(SaslAuthenticate, version, { authBytes: Buffer.from('\0a\0b') });
  },

  async quotas(probe) {
    const user = { entityType: 'user', matchType: QuotaMatch.EXACT, match: 'a' };
    const filters = [[], [user], [user, user], [user, { ...user, entityType: 'ip' }]];
    for (const fault of [{ entityType: '' }, { entityType: 'x' }, { matchType: 9 }, { match: null }])
      filters.push([{ ...user, ...fault } as typeof user]);
    for (const version of versionsOf(DescribeClientQuotas))
      for (const components of filters)
        await probe.call(
          DescribeClientQuotas,
          version,
          { components, strict: false },
          { about: JSON.stringify(components) },
        );
  },
};
