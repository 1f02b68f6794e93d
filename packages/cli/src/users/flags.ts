import {
  connectionFlags,
  type Flags,
  integerFlag,
  jsonFlag,
  readWord,
  repeatedFlag,
  switchFlag,
  textFlag,
} from '../flags.ts';

const MECHANISMS = ['SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;

export const usersFlags = {
  ...connectionFlags,
  set: switchFlag(
    'Create --user, or change its password. That is asked for, or read from the standard input',
  ),
  delete: switchFlag('Delete --user. Its ACLs stay'),
  list: switchFlag('Show the users, or only --user'),
  user: textFlag('user', 'The name to log in with. In an ACL it is User:NAME'),
  'password-file': textFlag('password-file', 'With --set, a file whose one line is the password'),
  mechanism: {
    ...repeatedFlag('mechanism', `Set or delete only the password for ${MECHANISMS.join(' or ')}`, (text) =>
      readWord(text, MECHANISMS),
    ),
    completions: MECHANISMS,
  },
  iterations: integerFlag(
    'iterations',
    'With --set, how often the password is hashed; 4096 by default',
    4096,
    16_384,
  ),
  ...jsonFlag,
};

export type UsersFlags = Flags<typeof usersFlags>;
