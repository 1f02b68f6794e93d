import { expect, test } from 'vitest';
import { configs } from './configs.ts';
import { configsFlags } from './flags.ts';

test('brackets keep the commas of a list inside its value', () => {
  const read = configsFlags['add-config'].coerce;
  expect(read('a=1, cleanup.policy = [compact,delete],b=')).toEqual([
    ['a', '1'],
    ['cleanup.policy', 'compact,delete'],
    ['b', ''],
  ]);
  for (const text of ['a', 'a=1,', '=1', 'cleanup.policy=compact,delete', 'a=[1'])
    expect(() => read(text)).toThrow('with brackets');
});

test.each([
  [{ describe: true }, 'needs exactly one of --entity-type, --topic'],
  [{ describe: true, topic: 't', 'entity-name': 'u' }, '--entity-name cannot be used with --topic'],
  [{ describe: true, 'entity-type': 'topics', 'entity-default': true }, 'only for --entity-type brokers'],
  [{ describe: true, 'entity-type': 'brokers', 'entity-name': 'one' }, 'takes an id, not "one"'],
  [{ alter: true, 'entity-type': 'topics', 'add-config': [['a', '1']] }, '--alter needs --entity-name'],
  [{ alter: true, topic: 't' }, '--alter needs a setting'],
  [
    { alter: true, topic: 't', 'add-config': [['a', '1']], 'delete-config': [['a']] },
    'both added and deleted',
  ],
])('%j is refused before any broker is asked', async (flags, cause) => {
  await expect(configs(flags)).rejects.toThrow(cause);
});
