import type { Admin } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { chooseAction } from '../actions.ts';
import { required } from '../flags.ts';
import { printable } from '../output.ts';
import { report, table } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import type { UsersFlags } from './flags.ts';
import { readPassword } from './password.ts';

export async function users(flags: UsersFlags): Promise<void> {
  const action = chooseAction('lograft users', flags, {
    set: ['password-file', 'mechanism', 'iterations'],
    delete: ['mechanism'],
    list: [],
  });
  if (action === 'list') return withAdmin(flags, (admin) => list(admin, flags));
  const user = required('user', flags.user);
  if (action === 'set' && user.startsWith('User:'))
    throw new OperatorError('--user takes the name alone. Only an ACL has User: before it.');
  const { mechanism: mechanisms, iterations } = flags;
  await withAdmin(flags, async (admin) => {
    if (action === 'delete') return admin.deleteUser(user, { mechanisms });
    // Nobody should type a password twice only to hear that the cluster cannot be reached.
    if (process.stdin.isTTY) await admin.describeCluster();
    return admin.setUserPassword(user, await readPassword(user, flags['password-file']), {
      mechanisms,
      iterations,
    });
  });
  const whose = `${mechanisms === undefined ? '' : `${mechanisms.join(' and ')} `}password of user ${printable(user)}`;
  const deleted = mechanisms === undefined ? `user ${printable(user)}` : `the ${whose}`;
  await report(flags, { user }, () => [action === 'set' ? `Set the ${whose}.` : `Deleted ${deleted}.`]);
}

async function list(admin: Admin, flags: UsersFlags): Promise<void> {
  const found = (await admin.listUsers()).filter(({ name }) => name === (flags.user ?? name));
  if (found.length === 0 && flags.user !== undefined)
    throw new OperatorError(`There is no user ${JSON.stringify(flags.user)}.`);
  await report(flags, { users: found }, () =>
    table([
      ['USER', 'MECHANISM', 'ITERATIONS'],
      ...found.flatMap(({ name, credentials }) =>
        credentials.map(({ mechanism, iterations }) => [name, mechanism, iterations]),
      ),
    ]),
  );
}
