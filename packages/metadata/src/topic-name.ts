import { METADATA_TOPIC, type Refusal, refusal } from '@lograft/protocol';

const MAX_NAME_LENGTH = 249;
export const RESERVED_NAMES: readonly string[] = [
  METADATA_TOPIC,
  '__consumer_offsets',
  '__transaction_state',
];

/** Kafka's rule. It also makes a name safe as part of a path. */
export function checkTopicName(name: string): Refusal | undefined {
  const invalid = (fault: string): Refusal => refusal('INVALID_TOPIC_EXCEPTION', `The topic name ${fault}.`);
  if (name === '') return invalid('is empty');
  if (name === '.' || name === '..') return invalid(`may not be '${name}'`);
  if (name.length > MAX_NAME_LENGTH)
    return invalid(`has ${name.length} characters, and the limit is ${MAX_NAME_LENGTH}`);
  if (!/^[\w.-]+$/.test(name)) {
    return invalid(
      `${JSON.stringify(name)} has a character other than ASCII letters, digits, '.', '_' and '-'`,
    );
  }
  return undefined;
}

/** The names of Kafka's internal topics, which users may not take. */
export function isReservedTopic(name: string): boolean {
  return RESERVED_NAMES.includes(name);
}
