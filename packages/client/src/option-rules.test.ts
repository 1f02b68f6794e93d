import { expect, test } from 'vitest';
import { checkOptions } from './option-rules.ts';
import { clientRules } from './options.ts';

const bootstrapServers = 'b1:9092';

test.each([
  [undefined, 'Admin takes an object of options, not undefined.'],
  [{}, 'Admin needs the option bootstrapServers: host:port, or a list of them.'],
  [
    { bootstrapServer: bootstrapServers },
    'Admin has no option "bootstrapServer"; did you mean bootstrapServers?',
  ],
  [{ 'client.id': 'a' }, 'Admin has no option "client.id"; did you mean clientId?'],
  [{ ssl: true }, 'Admin has no option "ssl"; did you mean tls?'],
  [{ logLevel: 1 }, 'Admin has no option "logLevel"; it has bootstrapServers, clientId, '],
  [{ bootstrapServers: [9092] }, 'bootstrapServers must be host:port, or a list of them, not [9092].'],
  [{ bootstrapServers, timeoutMs: '5' }, 'timeoutMs must be a whole number from 1 to 2147483647, not "5".'],
  [{ bootstrapServers, timeoutMs: null }, 'not null.'],
  [{ bootstrapServers, timeoutMs: NaN }, 'not NaN.'],
  [{ bootstrapServers, clientId: 'é'.repeat(20_000) }, 'clientId must be a string of 1 to 32767 bytes'],
])('options %# are refused by name', (options, message) => {
  expect(() => checkOptions('Admin', options as never, clientRules)).toThrow(
    expect.objectContaining({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(message) }),
  );
});

test('an option that is undefined counts as not given', () => {
  expect(() => checkOptions('Admin', { bootstrapServers, clientId: undefined }, clientRules)).not.toThrow();
});
