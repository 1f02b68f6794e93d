import type { Setting } from '@lograft/metadata/settings';

interface PerListener {
  /** Those that may follow the listener's prefix, as in `listener.name.x.plain.sasl.jaas.config`. */
  readonly mechanisms: readonly string[];
}

/** Lets one listener have a value of its own, under `listener.name.NAME.`. Read it through `forListener`. */
export function perListener<S extends Setting>(
  setting: S,
  mechanisms: readonly string[] = [],
): S & PerListener {
  return { ...setting, mechanisms };
}

function isPerListener(setting: Setting): setting is Setting & PerListener {
  return 'mechanisms' in setting;
}

/** The most specific first. */
export function prefixesOf(listenerName: string, mechanism?: string): string[] {
  const prefix = `listener.name.${listenerName.toLowerCase()}.`;
  return mechanism === undefined ? [prefix] : [`${prefix}${mechanism.toLowerCase()}.`, prefix];
}

export function splitListenerKey(key: string): { listenerName: string; rest: string } | undefined {
  const [, listenerName, rest] = /^listener\.name\.([\w-]+)\.(.+)$/.exec(key) ?? [];
  return listenerName === undefined || rest === undefined ? undefined : { listenerName, rest };
}

/** The setting that a key with a listener's prefix stands for, renamed to that key. */
export function overriddenBy(key: string, declared: readonly Setting[]): Setting | undefined {
  const { listenerName } = splitListenerKey(key) ?? {};
  if (listenerName === undefined) return undefined;
  const setting = declared
    .filter(isPerListener)
    .find(({ name, mechanisms }) =>
      [undefined, ...mechanisms].some((mechanism) => prefixesOf(listenerName, mechanism)[0] + name === key),
    );
  return setting && { ...setting, name: key };
}
