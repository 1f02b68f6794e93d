import { OperatorError } from '@lograft/host';
import { faultInKey, type SettingEntry, settingNamed } from './given-settings.ts';
import { splitListenerKey } from './per-listener.ts';
import { sasl } from './sasl.ts';
import { isInQuotes } from './settings-file.ts';

const PREFIX = 'LOGRAFT_';

/** The other commands' variables, the version that an image or a script installs, and the test suites'. */
const NOT_A_SETTING = /^LOGRAFT_(?:BOOTSTRAP_SERVER|COMMAND_CONFIG|VERSION|TEST_\w+|FUZZ_SEED)$/;

/**
 * What Kubernetes and Docker's links put into a container for a service called `lograft` or `lograft-…`, as `NAME=value`.
 * Two are known by their values, because a user may mean a setting by such a name.
 */
const INJECTED = [
  /^\w+_SERVICE_(?:HOST|PORT(?:_\w+)?)=/,
  /^\w+_PORT_\d+_(?:TCP|UDP|SCTP)\w*=/,
  /^(?!LOGRAFT_LISTENER_NAME_)\w+_ENV_/,
  /^\w+_PORT=(?:tcp|udp|sctp):\/\//,
  /^\w+_NAME=\//,
];

/** Reads `LOGRAFT_*` by the rule of Kafka's Docker image. An error names the variable, and never shows a value. */
export function readEnvironment(environment: NodeJS.ProcessEnv): SettingEntry[] {
  return Object.entries(environment).flatMap(([name, given = '']) => {
    if (!name.startsWith(PREFIX) || NOT_A_SETTING.test(name)) return [];
    if (INJECTED.some((pattern) => pattern.test(`${name}=${given}`))) return [];
    const entry = { key: keyOf(name), value: given.trim(), origin: name };
    // Only the first start needs it, so a template may well leave it blank.
    if (entry.key === sasl.bootstrapUser.name && entry.value === '') return [];
    const fault = faultIn(entry);
    if (fault !== undefined) throw new OperatorError(fault);
    return [entry];
  });
}

function keyOf(variable: string): string {
  const dotted = variable.slice(PREFIX.length).toLowerCase().replaceAll('_', '.');
  return dotted.replaceAll('...', '-').replaceAll('..', '_');
}

function variableOf(key: string): string {
  return PREFIX + key.toUpperCase().replaceAll('_', '__').replaceAll('-', '___').replaceAll('.', '_');
}

function faultIn({ key, value, origin: name }: SettingEntry): string | undefined {
  // After a colon or a space in place of the sign, the name has swallowed some of the value.
  const [start = ''] = /^[\w.-]*/.exec(name) ?? [];
  if (start !== name) return `${start} must be followed by an equals sign.`;
  if (settingNamed(key) === undefined) {
    const hint =
      splitListenerKey(key) && " In a listener's or a mechanism's name, write _ as __ and - as ___.";
    return faultInKey(key, variableOf) + (hint ?? '');
  }
  if (isInQuotes(value)) return `The value of ${name} is in quotes, which would become part of it.`;
  // That setting would be lost, and its secret shown as part of this one.
  if (/LOGRAFT_[A-Z_]+=/.test(value)) return `The value of ${name} runs into the next variable.`;
  return undefined;
}
