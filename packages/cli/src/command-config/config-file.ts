import { OperatorError } from '@lograft/host';
import { distance } from 'fastest-levenshtein';
import { readNamed } from '../flags.ts';

const MAX_QUOTED_LENGTH = 120;

interface Entry {
  readonly key: string;
  readonly value: string;
  /** As in `client.properties:3`. */
  readonly origin: string;
}

/** What librdkafka's files say, and what Kafka's tools have in its place. */
const LIBRDKAFKA: Readonly<Record<string, string>> = {
  'sasl.mechanisms': 'sasl.mechanism',
  'sasl.username': 'sasl.jaas.config',
  'sasl.password': 'sasl.jaas.config',
  'ssl.ca.location': 'ssl.truststore.location',
  'ssl.certificate.location': 'ssl.keystore.location',
  'ssl.key.location': 'ssl.keystore.location',
};

/** Java's tuning, and what only its own stores and classes need. None of it changes what a command does. */
const HARMLESS = [
  /\.(?:ms|bytes|size|memory|records|serializer|deserializer)$/,
  /^(?:metrics?|metadata|sasl\.kerberos|sasl\.login\.refresh)\./,
  /^(?:retries|client\.dns\.lookup|client\.rack|enable\.idempotence|enable\.metrics\.push|max\.in\.flight\..*)$/,
  /^ssl\.(?:protocol|(?:keystore|truststore)\.password|(?:keymanager|trustmanager)\.algorithm)$/,
];

/** Anything else may be the rest of a password or of a key, cut off from its line, and is not quoted. */
const SETTING_NAME = /^[a-z]+(?:\.[a-z]+)+$/;

/** A file of Kafka's client settings, of which `Name` are those that have an effect. The last of a name counts. */
export class ConfigFile<Name extends string> {
  /** By name, or by place where that may be a secret. */
  readonly withoutEffect: string[] = [];
  readonly #entries = new Map<string, Entry>();

  constructor(
    readonly path: string,
    entries: readonly Entry[],
    names: readonly Name[],
  ) {
    for (const entry of entries) {
      const { key, origin } = entry;
      if (names.includes(key as Name)) this.#entries.set(key, entry);
      else if (!HARMLESS.some((pattern) => pattern.test(key))) {
        refuseIfMeant(entry, names);
        this.withoutEffect.push(
          SETTING_NAME.test(key) ? quotable(key) : `line ${origin.slice(path.length + 1)}`,
        );
      }
    }
  }

  has(name: Name): boolean {
    return this.#entries.has(name);
  }

  /** An empty value counts as none. */
  text(name: Name): string | undefined {
    return this.#entries.get(name)?.value || undefined;
  }

  /** It quotes a wrong value, so it is not for secrets. */
  read<Value>(name: Name, reader: (text: string) => Value): Value | undefined {
    const text = this.text(name);
    return text === undefined
      ? undefined
      : readNamed(this.#subject(name), quotable(text), () => reader(text));
  }

  /** `fault` follows the setting's name. */
  error(name: Name, fault: string): OperatorError {
    const [first] = this.withoutEffect.filter((each) => each.startsWith('line '));
    const hint =
      first === undefined ? '' : ` If ${first} continues the one before, that must end with a backslash.`;
    return new OperatorError(`${this.#subject(name)} ${fault}.${hint}`);
  }

  #subject(name: Name): string {
    return `${this.#entries.get(name)?.origin ?? this.path}: ${name}`;
  }
}

/** A stray backslash at the end of a value makes the next line part of it, and that may have a password. */
export function quotable(value: string): string {
  const harmless = value.slice(0, MAX_QUOTED_LENGTH).replace(/(?:=|-----BEGIN).*/s, '');
  return harmless === value ? value : `${harmless}…`;
}

/** A slip in the name of a security setting must not pass for one that is merely unknown. */
function refuseIfMeant({ key, origin }: Entry, names: readonly string[]): void {
  if (Object.hasOwn(LIBRDKAFKA, key))
    throw new OperatorError(
      `${origin}: ${key} is librdkafka's setting, and Kafka's tools take ${LIBRDKAFKA[key]}.`,
    );
  const plain = key.slice(0, 100).toLowerCase().replaceAll(/[_-]/g, '.');
  const meant = names.find((name) => distance(plain, name) <= Math.min(2, name.length / 5));
  if (meant !== undefined)
    throw new OperatorError(
      `${origin}: there is no setting ${JSON.stringify(key)}; the nearest is ${meant}.`,
    );
}
