// SCRAM users. A password is hashed here, and only the hash is sent.
import {
  AlterUserScramCredentials,
  DescribeUserScramCredentials,
  ErrorCode,
  type RequestInput,
  type ResponseOf,
  saltPassword,
  SCRAM,
  SCRAM_ITERATIONS,
  SCRAM_MECHANISMS,
  scramMechanismOf,
  scramSalt,
} from '@lograft/protocol';
import * as z from 'zod/mini';
import { accepted, ClientError, invalidArgument, withUnknownOutcome } from '../client-error.ts';
import type { Broker } from '../cluster/broker.ts';
import { checkOptions, rule, type Rules, wholeNumber } from '../option-rules.ts';
import { loginText } from '../security-options.ts';
import { checkName } from './arguments.ts';
import type { Calls } from './calls.ts';
import { compareNames } from './order.ts';
import type { PasswordOptions, ScramMechanism, UserListing, UserOptions } from './security-types.ts';

const SALT_ENTROPY_BYTES = 17;

type Alteration = RequestInput<typeof AlterUserScramCredentials>;

const userRules: Rules<UserOptions> = {
  mechanisms: rule(
    `a list of ${SCRAM_MECHANISMS.join(', ')} or both`,
    z.array(z.literal(SCRAM_MECHANISMS)).check(z.minLength(1)),
  ),
};

/** Null means all users too, but Kafka 4.4 throws while it refuses that, and never answers. */
export function listUsers(calls: Calls): Promise<UserListing[]> {
  return calls.read('list users', async () =>
    usersIn(await calls.cluster.askAny(DescribeUserScramCredentials, { users: [] })),
  );
}

export async function setUserPassword(
  calls: Calls,
  name: string,
  password: string,
  options: PasswordOptions,
): Promise<void> {
  checkName('name', name);
  if (!loginText.accepts(password)) throw invalidArgument(`password must be ${loginText.expected}.`);
  const { min, max } = SCRAM_ITERATIONS;
  checkOptions('setUserPassword', options, { ...userRules, iterations: wholeNumber(min, max) });
  const { iterations = min } = options;
  const mechanisms = inSafeOrder(calls, options);
  const alterations: Alteration[] = [];
  for (const mechanism of mechanisms) {
    const { random, work } = calls.cluster.host;
    const salting = { salt: scramSalt(random.bytes(SALT_ENTROPY_BYTES)), iterations };
    const saltedPassword = await calls.read(`hash the password of ${userLabel(name)}`, () =>
      saltPassword(work, mechanism, password, salting),
    );
    alterations.push({
      deletions: [],
      upsertions: [{ name, mechanism: SCRAM[mechanism].code, ...salting, saltedPassword }],
    });
  }
  await alter(calls, `set the password of ${userLabel(name)}`, name, alterations);
  await untilEveryBrokerShows(calls, name, (credentials) =>
    mechanisms.every((wanted) =>
      credentials.some((each) => each.mechanism === wanted && each.iterations === iterations),
    ),
  );
}

export async function deleteUser(calls: Calls, name: string, options: UserOptions): Promise<void> {
  checkName('name', name);
  checkOptions('deleteUser', options, userRules);
  const mechanisms = inSafeOrder(calls, options);
  const alterations = mechanisms.map((mechanism) => ({
    deletions: [{ name, mechanism: SCRAM[mechanism].code }],
    upsertions: [],
  }));
  if ((await alter(calls, `delete ${userLabel(name)}`, name, alterations)) === 0) {
    const which = mechanisms.length === 1 ? ` with a password for ${mechanisms.join()}` : '';
    throw new ClientError('RESOURCE_NOT_FOUND', `There is no ${userLabel(name)}${which}.`);
  }
  await untilEveryBrokerShows(calls, name, (credentials) =>
    credentials.every(({ mechanism }) => !mechanisms.includes(mechanism)),
  );
}

/** The one that this client logs in by comes last, so that it can change its own user and still reconnect meanwhile. */
function inSafeOrder(calls: Calls, { mechanisms = SCRAM_MECHANISMS }: UserOptions): ScramMechanism[] {
  const own = calls.cluster.settings.sasl?.().mechanism;
  return [...new Set(mechanisms)].sort((a, b) => Number(a === own) - Number(b === own));
}

/** Kafka takes one change of a user in a request. Gives how many found something to change. */
async function alter(
  calls: Calls,
  action: string,
  name: string,
  alterations: readonly Alteration[],
): Promise<number> {
  const left = [...alterations];
  let changedCount = 0;
  const sendRest = async (controller: Broker): Promise<void> => {
    for (let next = left[0]; next !== undefined; next = left[0]) {
      const [result] = (await controller.request(AlterUserScramCredentials, next)).results;
      if (result?.errorCode !== ErrorCode.RESOURCE_NOT_FOUND) {
        accepted(result, userLabel(name));
        changedCount += 1;
      }
      left.shift();
    }
  };
  await calls.change(action, sendRest).catch((error: unknown) => {
    throw changedCount > 0 && error instanceof ClientError ? withUnknownOutcome(error) : error;
  });
  return changedCount;
}

async function untilEveryBrokerShows(
  calls: Calls,
  name: string,
  isDone: (credentials: UserListing['credentials']) => boolean,
): Promise<void> {
  // Asking the other brokers would take logins with a password that is no more.
  if (name === calls.cluster.settings.sasl?.().username) return;
  await calls.untilSeenByAll(userLabel(name), async (broker) => {
    const [user] = usersIn(await broker.request(DescribeUserScramCredentials, { users: [{ name }] }));
    return isDone(user?.credentials ?? []);
  });
}

function usersIn(response: ResponseOf<typeof DescribeUserScramCredentials>): UserListing[] {
  return accepted(response, 'its users')
    .results.filter(({ errorCode }) => errorCode !== ErrorCode.RESOURCE_NOT_FOUND)
    .map((result) => ({
      name: result.user,
      credentials: accepted(result, userLabel(result.user))
        .credentialInfos.flatMap(({ mechanism: code, iterations }) => {
          const mechanism = scramMechanismOf(code);
          return mechanism === undefined ? [] : { mechanism, iterations };
        })
        .sort((a, b) => compareNames(a.mechanism, b.mechanism)),
    }))
    .sort((a, b) => compareNames(a.name, b.name));
}

function userLabel(name: string): string {
  return `user ${JSON.stringify(name)}`;
}
