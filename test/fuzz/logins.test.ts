// The texts of SASL, damaged: the parsers alone, and whole logins at a running node.
import {
  encodeRequest,
  parseJaas,
  SaslAuthenticate,
  SaslHandshake,
  Metadata,
  type Api,
  type RequestInput,
} from '@lograft/protocol';
import { expect, test } from 'vitest';
import { tokenParsers } from '../../packages/protocol/src/sasl/tokens.fixture.ts';
import { Cluster } from '../simulation/cluster.ts';
import { CLIENT_PORT } from '../simulation/raw-client.ts';
import { HOSTILE_TEXTS } from './hostile.ts';
import { fuzz, mutate, pick, type Random } from './mutate.ts';

const SYNTAX = [',', '=', '=2C', '=3', '\0', ',m=x', ',a=b', '"', "'", '\\', ';', '//', '/*', '\\777'];
const ROOT = { mechanism: 'SCRAM-SHA-256', username: 'root', password: 'the-real-password' } as const;
const CLIENT_FIRST = 'n,a=root,n=root,r=abc,x=y';
const CLIENT_FINAL = `c=biws,r=abcdef,p=${btoa('p'.repeat(32))}`;
const PLAIN = 'root\0root\0guess';

function damage(random: Random, text: string): Buffer {
  if (random.oneIn(2)) return mutate(random, Buffer.from(text));
  const at = random.below(text.length + 1);
  const inserted = random.oneIn(2)
    ? pick(random, HOSTILE_TEXTS)
    : pick(random, SYNTAX).repeat(pick(random, [1, 2000]));
  return Buffer.from(text.slice(0, at) + inserted + text.slice(at));
}

test.each([
  ['parsePlain', PLAIN],
  ['parseClientFirst', CLIENT_FIRST],
  ['parseServerFirst', 'r=abcdef,s=c2FsdA==,i=4096'],
  ['parseClientFinal', CLIENT_FINAL],
  ['parseServerFinal', 'v=c2lnbmF0dXJl'],
] as const)('%s reads a damaged token or gives nothing', async (name, sound) => {
  const outcomes = new Set<boolean>();
  await fuzz(200, (random) => outcomes.add(tokenParsers[name](damage(random, sound)) === undefined));
  expect(outcomes.size).toBe(2);
});

test('a damaged JAAS text is read, or refused without a word of it', async () => {
  const sound =
    'a.PlainLoginModule required /* c */ username="me" password="hunter\\"2" user_me=\'hunter2\';';
  const outcomes = new Set<boolean>();
  await fuzz(400, (random) => {
    const jaas = parseJaas(damage(random, sound).toString());
    outcomes.add(jaas.ok);
    expect(jaas.ok ? '' : jaas.fault).not.toContain('hunter');
  });
  expect(outcomes.size).toBe(2);
});

test('no damaged login gets in, harms the node, or outstays the time for a login', async () => {
  const settings = { 'sasl.enabled.mechanisms': 'SCRAM-SHA-256,PLAIN' };
  const cluster = new Cluster({ brokers: 1, sasl: ROOT, settings });
  await cluster.start();
  await cluster.topic('guarded');
  const frameOf = <A extends Api>(api: A, version: number, body: RequestInput<A>) =>
    Buffer.concat(encodeRequest(api, { version, correlationId: 7, clientId: 'fuzz' }, body));
  let received = '';
  let openCount = 0;

  await fuzz(150, async (random) => {
    const [mechanism, ...texts] = pick(random, [
      ['PLAIN', PLAIN],
      ['SCRAM-SHA-256', CLIENT_FIRST, CLIENT_FINAL],
    ]);
    const version = random.below(2);
    const frames = texts.map((text) => {
      const authBytes = random.oneIn(2) ? damage(random, text) : Buffer.from(text);
      if (version === 1) return frameOf(SaslAuthenticate, random.below(3), { authBytes });
      const frame = Buffer.concat([Buffer.alloc(4), authBytes]);
      frame.writeInt32BE(authBytes.length);
      return frame;
    });
    const login = Buffer.concat([frameOf(SaslHandshake, version, { mechanism: mechanism! }), ...frames]);
    const socket = await cluster.run(
      cluster.client.host.network.connect({ host: 'node1', port: CLIENT_PORT }, 1000),
    );
    openCount += 1;
    socket.read({
      nextBuffer: () => undefined,
      onBytes: (bytes) => (received += bytes.toString('latin1')),
      onClose: () => (openCount -= 1),
    });
    const bytes = random.oneIn(2) ? mutate(random, login) : login;
    socket.write([bytes, frameOf(Metadata, 1, { topics: null })], () => {});
    await cluster.advance(20);
  });
  await cluster.until(() => openCount === 0, 15_000);
  expect(received).toContain('Authentication failed');
  expect(received).not.toContain('guarded');
  expect(cluster.logged(/guess|the-real-password|\n/)).toEqual([]);
  expect((await cluster.produce('guarded', 'still served')).error).toBe('NONE');
});
