// The turns of SASL on which other brokers have broken clients, or let strangers in.
import { beforeAll, test } from 'vitest';
import { type Login, SECURE_PROTOCOLS, type SecureProtocol } from '../../support/access.ts';
import { type Cluster, waitFor } from '../../support/index.ts';
import { RawConnection } from '../../support/raw-connection.ts';
import { addUser } from '../../support/rights.ts';
import { FIRST_USER, PLAIN_USER } from '../../support/security.ts';
import { type Conversation, converse } from './conversation.ts';

/** Sessions end on SASL_PLAINTEXT only: soon for one mechanism, and for the others not within a test. */
export const SESSION_LIFETIMES = {
  'listener.name.sasl_plaintext.plain.connections.max.reauth.ms': 3_600_000,
  'listener.name.sasl_plaintext.scram-sha-512.connections.max.reauth.ms': 3_600_000,
  'listener.name.sasl_plaintext.scram-sha-256.connections.max.reauth.ms': 300,
};

const BY_SHA_256: Login = { ...FIRST_USER, mechanism: 'SCRAM-SHA-256' };
const OTHER_USER: Login = { ...FIRST_USER, username: 'other', password: 'secret-of-other' };
const guessing = (login: Login): Login => ({ ...login, password: 'secret-of-nobody' });

type Talk = (conversation: Conversation) => Promise<unknown>;
/**
 * Events are given without their details in brackets. Those are compared all the same, unless the case has `ourEvents`:
 * it then departs from Kafka, if only in the words of its refusal.
 */
type Case = readonly [name: string, talk: Talk, kafkasEvents: string, ourEvents?: string];

const inTurn =
  (...talks: Talk[]): Talk =>
  async (it) => {
    for (const talk of talks) await talk(it);
  };
const logIn =
  (login: Login, handshakeVersion?: number): Talk =>
  (it) =>
    it.logIn(login, handshakeVersion);
const shakeHands =
  (mechanism: string, version?: number): Talk =>
  (it) =>
    it.shakeHands(mechanism, version);

const BY_PLAIN = 'handshake NONE, token of 0 bytes';
const CHALLENGED = 'handshake NONE, challenge';
const BY_SCRAM = `${CHALLENGED}, signature`;
const FAILED = 'SASL_AUTHENTICATION_FAILED, closed';

const CASES: Record<SecureProtocol, readonly Case[]> = {
  SASL_SSL: [
    ['PLAIN after a handshake v0', logIn(PLAIN_USER, 0), `${BY_PLAIN}, served`],
    ['SCRAM after a handshake v0', logIn(FIRST_USER, 0), `${BY_SCRAM}, served`],
    ['a wrong PLAIN password after a handshake v0', logIn(guessing(PLAIN_USER), 0), 'handshake NONE, closed'],
    ['a wrong SCRAM password after a handshake v0', logIn(guessing(FIRST_USER), 0), `${CHALLENGED}, closed`],
    ['PLAIN', logIn(PLAIN_USER), `${BY_PLAIN}, served`],
    ['SCRAM-SHA-256', logIn(BY_SHA_256), `${BY_SCRAM}, served`],
    ['a wrong PLAIN password', logIn(guessing(PLAIN_USER)), `handshake NONE, ${FAILED}`],
    ['a wrong SCRAM password', logIn(guessing(FIRST_USER)), `${CHALLENGED}, ${FAILED}`],
    ['an unknown PLAIN user', logIn({ ...PLAIN_USER, username: 'nobody' }), `handshake NONE, ${FAILED}`],
    // Kafka gives away that there is no such user.
    [
      'an unknown SCRAM user',
      logIn({ ...FIRST_USER, username: 'nobody' }),
      `handshake NONE, ${FAILED}`,
      `${CHALLENGED}, ${FAILED}`,
    ],
    ['a mechanism that is not enabled', shakeHands('GSSAPI'), 'handshake UNSUPPORTED_SASL_MECHANISM, closed'],
    ['a request before the handshake', inTurn(), 'closed'],
    [
      'a request after the handshake',
      shakeHands('SCRAM-SHA-512'),
      'handshake NONE, empty reply',
      'handshake NONE, closed',
    ],
    [
      'a request after the challenge',
      inTurn(shakeHands('SCRAM-SHA-512'), (it) => it.framed('n,,n=root,r=abcdefgh')),
      `${CHALLENGED}, empty reply`,
      `${CHALLENGED}, closed`,
    ],
    ['a token before the handshake', (it) => it.prove(PLAIN_USER, it.framed), 'closed'],
    [
      'a bare token after a handshake v1',
      inTurn(shakeHands('PLAIN'), (it) => it.prove(PLAIN_USER, it.bare)),
      'handshake NONE, closed',
    ],
    [
      'SaslAuthenticate after a handshake v0',
      inTurn(shakeHands('PLAIN', 0), (it) => it.prove(PLAIN_USER, it.framed)),
      'handshake NONE, closed',
    ],
    [
      'acting as oneself',
      inTurn(shakeHands('SCRAM-SHA-512'), (it) => it.prove(FIRST_USER, it.framed, FIRST_USER.username)),
      `${BY_SCRAM}, served`,
    ],
    [
      'acting as another',
      inTurn(shakeHands('SCRAM-SHA-512'), (it) => it.prove(OTHER_USER, it.framed, FIRST_USER.username)),
      `handshake NONE, ${FAILED}`,
      `handshake NONE, ${FAILED}`,
    ],
    [
      'a second login in a session without end',
      inTurn(logIn(PLAIN_USER), logIn(PLAIN_USER)),
      `${BY_PLAIN}, handshake ILLEGAL_SASL_STATE, ILLEGAL_SASL_STATE, served`,
    ],
  ],
  SASL_PLAINTEXT: [
    ['a renewal by SCRAM', inTurn(logIn(FIRST_USER), logIn(FIRST_USER)), `${BY_SCRAM}, ${BY_SCRAM}, served`],
    ['a renewal by PLAIN', inTurn(logIn(PLAIN_USER), logIn(PLAIN_USER)), `${BY_PLAIN}, ${BY_PLAIN}, served`],
    [
      'a renewal with a wrong password',
      inTurn(logIn(FIRST_USER), logIn(guessing(FIRST_USER))),
      `${BY_SCRAM}, ${CHALLENGED}, ${FAILED}`,
    ],
    [
      'a renewal as another user',
      inTurn(logIn(OTHER_USER), logIn(FIRST_USER)),
      `${BY_SCRAM}, ${CHALLENGED}, ${FAILED}`,
      `${BY_SCRAM}, ${CHALLENGED}, ${FAILED}`,
    ],
    [
      'a renewal by another mechanism',
      inTurn(logIn(FIRST_USER), logIn(BY_SHA_256)),
      `${BY_SCRAM}, handshake NONE, closed`,
      `${BY_SCRAM}, handshake NONE, ${FAILED}`,
    ],
    [
      'a session that is not renewed',
      inTurn(logIn(BY_SHA_256), (it) => waitFor('its end', async () => !(await it.isServed()))),
      `${BY_SCRAM}, closed`,
    ],
  ],
  SSL: [
    [
      'a login where none is asked for',
      logIn(PLAIN_USER),
      'handshake ILLEGAL_SASL_STATE, ILLEGAL_SASL_STATE, served',
    ],
  ],
};

/** How many requests fit into a session is a matter of timing. */
const untimed = (transcript: string[]): string[] =>
  transcript.filter((event, index) => event !== 'served' || index === transcript.length - 1);

const outline = (transcript: string[]): string => transcript.map((event) => event.split(' (')[0]).join(', ');

async function transcriptOf(cluster: Cluster, protocol: SecureProtocol, talk: Talk): Promise<string[]> {
  const access = protocol === 'SASL_PLAINTEXT' ? undefined : cluster.security.admin;
  return untimed(await converse(RawConnection.open(cluster.node(1).portOf(protocol), access), talk));
}

/** Both clusters need `SESSION_LIFETIMES`. */
export function exchangeSuite(ours: Cluster, kafka: Cluster): void {
  beforeAll(() => Promise.all([ours, kafka].map((cluster) => addUser(cluster, OTHER_USER.username))));

  for (const protocol of SECURE_PROTOCOLS) {
    test.concurrent.for(CASES[protocol])('%s', async ([, talk, kafkasEvents, ourEvents], { expect }) => {
      const [own, kafkas] = await Promise.all([
        transcriptOf(ours, protocol, talk),
        transcriptOf(kafka, protocol, talk),
      ]);
      expect(outline(kafkas)).toBe(kafkasEvents);
      if (ourEvents === undefined) expect(own).toEqual(kafkas);
      else expect(outline(own)).toBe(ourEvents);
    });
  }
}
