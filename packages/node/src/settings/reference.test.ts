import {
  dynamicNodeSettings,
  groupSettings,
  type Setting,
  throttleRates,
  topicSettings,
} from '@lograft/metadata/settings';
import { expect, test } from 'vitest';
import { authorization } from './authorization.ts';
import { bookie } from './bookie.ts';
import { groups } from './groups.ts';
import { sasl } from './sasl.ts';
import { tls } from './tls.ts';
import { transactions } from './transactions.ts';
import { cleanup, identity, limits, network, quorum, replication, topics } from './honoured.ts';
import { http } from './http.ts';
import { ledgers } from './ledgers.ts';
import { refusedPrefixes, refusedSettings } from './refused.ts';
import { settingsWithoutEffect } from './without-effect.ts';

const REWRITE = 'npm run generate:api';

const code = (text) => `\`${text}\``;
const names = (settings) => settings.map(({ name }) => code(name)).join(', ');
const twins = (setting) => names(setting.twins.map((twin) => twin.setting));
const defaultOf = ({ defaultText }) => (defaultText ? code(defaultText) : 'unset');
const isHonoured = ({ kind }) => kind === 'honoured';
const ofKind = (kind) => topicSettings.filter((setting) => setting.kind === kind);

function takes({ type }: Setting) {
  return type.expected
    .replace(/^a whole number from -\d{10,} to \d+$/, type.name)
    .replace(
      /^a whole number from (-?\d+) to (?:2147483647|9223372036854775807)$/,
      `${type.name}, at least $1`,
    )
    .replace(/^a whole number from/, `${type.name},`);
}

const table = (heads, rows) =>
  [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const nodeTable = (group) =>
  table(
    ['Setting', 'Takes', 'Default', 'Meaning'],
    Object.values<Setting>(group).map((each) => [
      code(each.name),
      takes(each),
      defaultOf(each),
      each.documentation,
    ]),
  );

const topicTable = (settings, lastHead) =>
  table(
    ['On a topic', 'On a node', 'Takes', 'Default', lastHead],
    settings.map((each) => [code(each.name), twins(each), takes(each), defaultOf(each), each.documentation]),
  );

function byReason(settings) {
  const reasons = new Set(settings.map(({ documentation }) => documentation));
  const rows = [...reasons].map((reason) => [
    reason,
    names(settings.filter((each) => each.documentation === reason)),
  ]);
  return table(['Why', 'Settings'], rows);
}

const page = `# Settings

<!-- Generated from the settings' declarations. To rewrite it: ${REWRITE} -->

A node takes its settings from a [file](#the-file) in the format of Kafka's \`server.properties\`, from [\`LOGRAFT_*\` variables](#the-environment),
which win over the file, and from \`--override\`, which wins over both.
A topic takes its own when it is created. Some settings can be [changed at run time](#at-run-time).
[config/](../config) has examples.

\`\`\`sh unchecked
lograft server config/server.properties --override log.segment.bytes=104857600
lograft topics --create --topic orders --config min.insync.replicas=2
\`\`\`

Every name that Kafka 4.4 knows, for a broker or a topic, is one of the first three kinds:

| Kind | What happens |
| --- | --- |
| Honoured | It does what this page says. |
| [Without effect](#without-effect) | Its value is checked and kept, and DescribeConfigs shows it. A node names all such settings in one notice when it starts. |
| [Refused](#refused) | Lograft lacks the feature, and ignoring it would put data or access at risk. The node does not start, or the topic is not created. |
| Unknown | It is refused, with the nearest valid name. A node adds the file and the line. |

## The file

- UTF-8, UTF-16 or Latin-1, with any line endings, of at most 1 MiB.
- \`key=value\`, \`key = value\` and \`key: value\` mean the same, and spaces at either end of a line do not count.
- A line that ends in \`\\\` continues on the next. A comment is a whole line that starts with \`#\` or \`!\`.
- Of a key that is given twice, the last value counts. \`true\` and \`false\` may be in any case.
- Four things that Kafka would silently misread are refused: a value in quotes, a comment after a value, a value continued into the next setting, and a single
  backslash before a letter or digit. Write a Windows path as \`C:/data\` or \`C:\\\\data\`.

An int has 32 bits and a long has 64. A long beyond 2^53 keeps its text, and counts as 2^53 - 1.

## The environment

\`lograft server\` reads variables as Kafka's Docker image does, with \`LOGRAFT_\` in place of \`KAFKA_\`. It needs no file if they say enough.

| In a setting | In a variable | Example |
| --- | --- | --- |
| \`.\` | \`_\` | \`LOGRAFT_LOG_RETENTION_HOURS\` |
| \`_\` | \`__\` | \`LOGRAFT_LISTENER_NAME_SASL__SSL_SSL_CLIENT_AUTH\` |
| \`-\` | \`___\` | \`LOGRAFT_LISTENER_NAME_CLIENTS_SCRAM___SHA___512_SASL_JAAS_CONFIG\` |

- An empty variable gives its setting the empty value, except \`LOGRAFT_BOOTSTRAP_USER\`, which then counts as unset. A value in quotes is refused.
- A variable that is no setting is refused, with the nearest that is one. These are passed over: \`LOGRAFT_BOOTSTRAP_SERVER\`,
  \`LOGRAFT_COMMAND_CONFIG\`, \`LOGRAFT_VERSION\`, the test suites' own, and those that Kubernetes and Docker's links inject for a service
  called \`lograft\` or \`lograft-…\`, such as \`LOGRAFT_SERVICE_HOST\` and \`LOGRAFT_PORT=tcp://…\`.
- \`lograft dev\`, \`lograft/testing\` and an [embedded node](embedding.md) take no settings from the environment.

## A node

### Identity and data

${nodeTable(identity)}

### Listeners

${nodeTable(network)}

### TLS

${nodeTable(tls)}

### SASL

${nodeTable(sasl)}

### HTTP

${nodeTable(http)}

### Quorum and liveness

${nodeTable(quorum)}

### Topics and producers

${nodeTable(topics)}

### Replication

${nodeTable([...Object.values(replication), ...throttleRates.filter(isHonoured)])}

### Retention and compaction

${nodeTable(cleanup)}

### Ledger partitions

${nodeTable(ledgers)}

### Bookies

${nodeTable(bookie)}

### Groups

${nodeTable(groups)}

### Transactions

${nodeTable(transactions)}

### ACLs

${nodeTable(authorization)}

### Limits

${nodeTable(limits)}

## A topic

A topic that does not set one of these takes it from the first of the node's settings beside it that is set, and otherwise has the default.

${topicTable(ofKind('honoured'), 'Meaning')}

## At run time

[\`lograft configs\`](administration.md#settings) changes every setting of a topic but \`storage.mode\`, and these of one broker or of all brokers, with no restart:
${names(dynamicNodeSettings)}.
Any other is refused. \`min.insync.replicas\` and \`unclean.leader.election.enable\` cannot be set for one broker alone.

A group can have these of its own:

${table(
  ['On a group', 'On a node', 'Within', 'Meaning'],
  groupSettings.map((each) => [
    code(each.name),
    code(each.twinName),
    `${code(each.minName)}, ${code(each.maxName)}`,
    each.documentation,
  ]),
)}

## Without effect

### On a topic

${topicTable(ofKind('without-effect'), 'Why')}

### On a node

These take the values that Kafka takes.

${byReason([...settingsWithoutEffect, ...throttleRates.filter((rate) => !isHonoured(rate))])}

## Refused

More than one directory in \`log.dirs\` is refused. So are these:

${table(
  ['Setting', 'Unless it is', 'Why'],
  [
    ...refusedPrefixes.map(({ prefix, reason }) => [code(`${prefix}*`), '', reason]),
    ...[...refusedSettings, ...ofKind('refused')].map(({ name, defaultText, documentation }) => [
      code(name),
      defaultText ? code(defaultText) : 'empty',
      documentation,
    ]),
  ],
)}
`;

test(`docs/settings.md is up to date (to rewrite it: ${REWRITE})`, async () => {
  await expect(page).toMatchFileSnapshot('../../../../docs/settings.md');
});
