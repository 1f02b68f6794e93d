import { DescribeUserScramCredentials, errorFields, refusal } from '@lograft/protocol';
import { onCluster } from '../../access/screen.ts';
import type { BrokerContext } from '../../context.ts';
import { repeatsIn } from '../../repeats.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

const TWICE = refusal('DUPLICATE_RESOURCE', 'The request names this user twice.');
const UNKNOWN = refusal('RESOURCE_NOT_FOUND', 'Attempt to describe a user credential that does not exist');

/** DescribeUserScramCredentials tells each user's mechanisms and iterations, and nothing from which to guess a password. */
export function describeUserScramCredentials({ cluster }: Pick<BrokerContext, 'cluster'>): Handler {
  return defineHandler(
    DescribeUserScramCredentials,
    onCluster('DESCRIBE', (denial, { users }) => ({
      ...errorFields(denial),
      results: (users ?? []).map(() => ({ user: '', ...errorFields(denial), credentialInfos: [] })),
    })),
    ({ users }) => {
      const { byName } = cluster.image.users;
      const names = users?.length ? users.map(({ name }) => name) : [...byName.keys()];
      const repeated = repeatsIn(names);
      const results = [...new Set(names)].map((user) => {
        const credentials = repeated.has(user) ? undefined : byName.get(user)?.credentials;
        if (credentials === undefined)
          return { user, ...errorFields(repeated.has(user) ? TWICE : UNKNOWN), credentialInfos: [] };
        const credentialInfos = credentials
          .map(({ mechanism, iterations }) => ({ mechanism, iterations }))
          .sort((a, b) => a.mechanism - b.mechanism);
        return { user, ...errorFields({ ok: true }), credentialInfos };
      });
      return { ...errorFields({ ok: true }), results };
    },
  );
}
