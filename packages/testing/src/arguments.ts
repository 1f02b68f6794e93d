// The shapes of what a test may pass. What only the cluster can judge, such as a setting or a topic, it judges itself.
import { resolve } from 'node:path';
import { isUint8Array } from 'node:util/types';
import {
  checkOptions,
  choice,
  required,
  type Rule,
  type Rules,
  secret,
  show,
  text,
  wholeNumber,
} from '@lograft/client/option-rules';
import type {
  ClusterOptions,
  NewRecord,
  ReadOptions,
  RequestFaultOptions,
  TopicOptions,
  WaitOptions,
} from './types.ts';

const MAX_BROKERS = 9;

/** A Map or a class's instance would arrive in the other thread without what it holds. */
const plainObject: Rule = {
  expected: 'a plain object',
  accepts: (value) => Object.prototype.toString.call(value) === '[object Object]',
};
const list: Rule = { expected: 'a list', accepts: Array.isArray };
const scalar: Rule = {
  expected: 'a string, a number or a boolean',
  accepts: (value) => ['string', 'number', 'boolean'].includes(typeof value),
};
const bytes: Rule = {
  expected: 'a string, bytes or null',
  accepts: (value) => value === null || typeof value === 'string' || isUint8Array(value),
};
const users = required(secret({ ...plainObject, expected: 'an object with a password for each name' }));
const password = secret({
  expected: 'a string that is not empty',
  accepts: (value) => typeof value === 'string' && value !== '',
});
const anyCount = wholeNumber(1);

export const index = wholeNumber(0);
/** X.509's limit. */
export const commonName: Rule = {
  expected: 'a string of 1 to 64 characters',
  accepts: (value) => typeof value === 'string' && value !== '' && value.length <= 64,
};
export const time = wholeNumber(0, Number.MAX_SAFE_INTEGER);

const clusterRules: Rules<ClusterOptions> = {
  brokers: wholeNumber(1, MAX_BROKERS),
  topics: list,
  settings: plainObject,
  directory: text,
  tls: {
    expected: "true, false or 'mutual'",
    accepts: (value) => typeof value === 'boolean' || value === 'mutual',
  },
  sasl: secret({ ...plainObject, expected: 'an object with users' }),
  acls: list,
  logLevel: choice('debug', 'info', 'warn', 'error'),
  timeoutMs: index,
};

const topicRules: Rules<TopicOptions> = {
  name: required(text),
  partitions: anyCount,
  replicationFactor: wholeNumber(1, 2 ** 15 - 1),
  configs: plainObject,
};

const recordRules: Rules<NewRecord> = {
  key: bytes,
  value: required(bytes),
  headers: plainObject,
  partition: index,
  timestamp: time,
};

export const waitRules: Rules<WaitOptions> = { timeoutMs: index };

export const readRules: Rules<ReadOptions> = {
  partition: index,
  isolationLevel: choice('read_committed', 'read_uncommitted'),
};

export const faultRules: Rules<RequestFaultOptions> = {
  count: {
    expected: `${anyCount.expected}, or Infinity`,
    accepts: (value) => value === Infinity || anyCount.accepts(value),
  },
};

export function checked<Value>(name: string, value: Value, { expected, accepts, isSecret }: Rule): Value {
  if (accepts(value)) return value;
  throw new TypeError(`${name} must be ${expected}${isSecret ? '' : `, not ${show(value)}`}.`);
}

/** Gives a copy with just the options that have a rule, whether they were the object's own or inherited. */
export function checkedOptions<Options extends object>(
  subject: string,
  options: Options,
  rules: Rules<NoInfer<Options>>,
): Options {
  checkOptions(subject, options, rules);
  return Object.fromEntries(
    Object.keys(rules).map((name) => [name, options[name as keyof Options]]),
  ) as Options;
}

export function checkClusterOptions(given: ClusterOptions): ClusterOptions {
  const misplaced = plainObject.accepts(given) && Object.keys(given).find((name) => name.includes('.'));
  if (misplaced)
    throw new TypeError(`startCluster has no option ${show(misplaced)}; it belongs in settings.`);
  const options = checkedOptions('startCluster', given, clusterRules);
  checkEach('The setting', options.settings, scalar);
  const sasl = options.sasl && checkedOptions('sasl', options.sasl, { users });
  checkEach('The password of', sasl?.users, password);
  return {
    ...options,
    sasl,
    topics: Array.from(options.topics ?? [], checkTopic),
    directory: options.directory && resolve(options.directory),
  };
}

export function checkTopic(given: TopicOptions): TopicOptions {
  const topic = checkedOptions('A topic', given, topicRules);
  checkEach('The setting', topic.configs, scalar);
  return topic;
}

export function checkRecords(records: readonly NewRecord[]): NewRecord[] {
  return Array.from(checked('records', records, list), (given) => {
    const record = checkedOptions('A record', given, recordRules);
    checkEach('The header', record.headers, bytes);
    return record;
  });
}

function checkEach(kind: string, values: Readonly<Record<string, unknown>> | undefined, rule: Rule): void {
  for (const [name, value] of Object.entries(values ?? {})) checked(`${kind} ${show(name)}`, value, rule);
}
