import { OperatorError } from '@lograft/host';
import {
  connectionFlags,
  expected,
  type Flags,
  integerFlag,
  jsonFlag,
  type Pair,
  readWord,
  repeatedFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';

const ENTITY_TYPES = ['topics', 'brokers', 'groups'] as const;

export const configsFlags = {
  ...connectionFlags,
  describe: switchFlag('Show the settings that were set at run time'),
  alter: switchFlag('Change settings, with no restart'),
  all: switchFlag('With --describe, show every setting'),
  'entity-type': {
    ...valueFlag('entity-type', 'What has the settings: topics, brokers or groups', readEntityType),
    completions: ENTITY_TYPES,
  },
  'entity-name': textFlag('entity-name', 'Which one; without it, --describe shows them all'),
  'entity-default': switchFlag('With --entity-type brokers, the defaults of all brokers'),
  topic: textFlag('topic', 'Short for --entity-type topics --entity-name'),
  broker: integerFlag('broker', 'Short for --entity-type brokers --entity-name', 0),
  'broker-defaults': switchFlag('Short for --entity-type brokers --entity-default'),
  group: textFlag('group', 'Short for --entity-type groups --entity-name'),
  'add-config': valueFlag('add-config', 'Settings to set, as k1=v1,k2=[v2,v3]', readPairs),
  'add-config-file': textFlag('add-config-file', 'A .properties file of settings to set'),
  'delete-config': repeatedFlag('delete-config', 'Settings to return to their defaults, as k1,k2', readNames),
  ...jsonFlag,
};

export type ConfigsFlags = Flags<typeof configsFlags>;

function readEntityType(text: string): (typeof ENTITY_TYPES)[number] {
  return text === 'users' ? pointToUsers() : readWord(text, ENTITY_TYPES);
}

function pointToUsers(): never {
  throw new OperatorError(
    'Users and their passwords are managed with lograft users; see lograft users --help.',
  );
}

/** Brackets keep the commas of a list inside its value. */
function readPairs(text: string): Pair[] {
  // Before any error can quote the password in it.
  if (/SCRAM-SHA-/i.test(text)) pointToUsers();
  return text.split(/,(?![^[]*\])/).map((pair): Pair => {
    const [, name, listed, plain = ''] =
      /^\s*([^=\s]+)\s*=\s*(?:\[([^[\]]*)\]\s*|([^[\]]*))$/.exec(pair) ?? [];
    return name === undefined
      ? expected('key=value pairs, with brackets around a value that has commas')
      : [name, (listed ?? plain).trim()];
  });
}

function readNames(text: string): string[] {
  const names = text.split(',').map((name) => name.trim());
  return names.every((name) => /^[^=\s]+$/.test(name)) ? names : expected('names with commas between');
}
