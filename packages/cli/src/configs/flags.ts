import {
  bootstrapServerFlag,
  choiceFlag,
  expected,
  type Flags,
  integerFlag,
  jsonFlag,
  type Pair,
  repeatedFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';

export const configsFlags = {
  ...bootstrapServerFlag,
  describe: switchFlag('Show the settings that were set at run time'),
  alter: switchFlag('Change settings, with no restart'),
  all: switchFlag('With --describe, show every setting'),
  'entity-type': choiceFlag('entity-type', 'What has the settings: topics, brokers or groups', [
    'topics',
    'brokers',
    'groups',
  ]),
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

/** Brackets keep the commas of a list inside its value. */
function readPairs(text: string): Pair[] {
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
