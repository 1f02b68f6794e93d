import { sep } from 'node:path';
import { OperatorError } from '@lograft/host';
import {
  faultIn,
  givenValue,
  isSecret,
  quote,
  type Setting,
  type Settings,
  suggest,
  throttleRates,
  topicSettings,
  valueOf,
} from '@lograft/metadata/settings';
import { authorization } from './authorization.ts';
import { bookie } from './bookie.ts';
import { groups } from './groups.ts';
import { cleanup, identity, limits, network, quorum, replication, topics } from './honoured.ts';
import { http } from './http.ts';
import { ledgers } from './ledgers.ts';
import { overriddenBy, prefixesOf } from './per-listener.ts';
import { refusedPrefixes, refusedSettings } from './refused.ts';
import { sasl } from './sasl.ts';
import { tls } from './tls.ts';
import { transactions } from './transactions.ts';
import { settingsWithoutEffect } from './without-effect.ts';

export interface SettingEntry {
  readonly key: string;
  readonly value: string;
  /** Where the user wrote it, such as `server.properties:12` or `--override`. */
  readonly origin: string;
}

/** Every setting of a node that has a name of its own. */
export const nodeSettings: readonly Setting[] = [
  ...[
    identity,
    network,
    tls,
    sasl,
    http,
    quorum,
    topics,
    replication,
    cleanup,
    ledgers,
    bookie,
    groups,
    transactions,
    authorization,
    limits,
  ].flatMap((group) => Object.values<Setting>(group)),
  ...throttleRates,
  ...topicSettings.flatMap(({ twins }) => twins.map((twin) => twin.setting)),
  ...settingsWithoutEffect,
  ...refusedSettings,
];

/** A node's settings, each checked on its own, and where each came from. */
export class GivenSettings {
  readonly settings: Settings;
  readonly withoutEffect: string[] = [];
  readonly #entries: ReadonlyMap<string, SettingEntry>;

  /** Of a key given twice the last value counts, as in Kafka. A key with one of `prefixes` counts over one without. */
  constructor(
    entries: readonly SettingEntry[],
    private readonly prefixes: readonly string[] = [],
  ) {
    this.#entries = new Map(entries.map((entry) => [entry.key, entry]));
    this.settings = new Map(entries.map(({ key, value }) => [key, value]));
    let previous: Setting | undefined;
    for (const { key, value, origin } of this.#entries.values()) {
      const setting = settingNamed(key);
      const fault = setting === undefined ? faultInLine(key, previous) : faultIn(setting, value);
      if (fault !== undefined) throw new OperatorError(`${origin}: ${fault}`);
      if (setting?.kind === 'without-effect') this.withoutEffect.push(key);
      previous = setting;
    }
  }

  /** These settings as one listener sees them, and within it one SASL mechanism. */
  forListener(listenerName: string, mechanism?: string): GivenSettings {
    return new GivenSettings([...this.#entries.values()], prefixesOf(listenerName, mechanism));
  }

  /** The key that gives a setting its value here, for a message to name. */
  keyOf({ name }: Pick<Setting, 'name'>): string {
    return this.prefixes.map((prefix) => prefix + name).find((key) => this.#entries.has(key)) ?? name;
  }

  value<Value>(setting: Setting<Value, string>): Value {
    return valueOf({ ...setting, name: this.keyOf(setting) }, this.settings);
  }

  optional<Value>(setting: Setting<Value>): Value | undefined {
    return givenValue({ ...setting, name: this.keyOf(setting) }, this.settings);
  }

  /** With forward slashes. The first of the settings that it may come from is the one that an error names. */
  path(from: readonly [Setting, ...Setting[]], text: string): string {
    // No shell reads a settings file, so these would become directories of that very name.
    if (/^~(?:$|[/\\])|\$\{/.test(text))
      throw this.contradiction(from, `${this.keyOf(from[0])} is not expanded, so spell out its path.`);
    return text.replaceAll(sep, '/');
  }

  /** An error that points at the first of the settings at odds that the user wrote. */
  contradiction(atOdds: readonly Pick<Setting, 'name'>[], sentence: string): OperatorError {
    const origin = atOdds
      .map((setting) => this.#entries.get(this.keyOf(setting))?.origin)
      .find((each) => each !== undefined);
    return new OperatorError(origin === undefined ? sentence : `${origin}: ${sentence}`);
  }
}

/** Also under a listener's prefix, which then is part of its name. */
export function settingNamed(key: string): Setting | undefined {
  return nodeSettings.find(({ name }) => name === key) ?? overriddenBy(key, nodeSettings);
}

function faultInLine(key: string, previous: Setting | undefined): string {
  // The rest of a private key or of a password, cut off from its line, must not be quoted.
  if (previous !== undefined && isSecret(previous) && !/^[a-z]+(?:\.[\w-]+)+$/.test(key))
    return `this is not a setting. If it is more of ${previous.name}, end the line before with a backslash.`;
  return faultInKey(key, (name) => name);
}

/** Why no setting has this key. `spell` gives a setting's name as the user would write it there. */
export function faultInKey(key: string, spell: (name: string) => string): string {
  const written = spell(key);
  const family = refusedPrefixes.find(({ prefix }) => key.startsWith(prefix));
  if (family !== undefined)
    return `${quote(written)} is refused, as it would not be enforced: ${family.reason}`;
  const twin = topicSettings.find(({ name }) => name === key)?.twins[0];
  if (twin !== undefined)
    return `${written} is a topic's setting; for a node it is ${spell(twin.setting.name)}.`;
  const names = nodeSettings.map(({ name }) => spell(name));
  return `${quote(written)} is not a setting${suggest(written, names)}`;
}
