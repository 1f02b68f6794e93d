// What the admin's methods accept. These check only what the wire needs: the broker judges the rest, and says why.
import * as z from 'zod/mini';
import { invalidArgument } from '../client-error.ts';
import { Answers, partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import {
  checkOptions,
  listOf,
  required,
  rule,
  type Rules,
  show,
  text,
  wholeNumber,
} from '../option-rules.ts';
import type { PartitionOffset } from './types.ts';

export const assignmentRule = rule(
  'a list that has a list of broker ids for each partition',
  z.array(z.custom(listOf(wholeNumber(0)).accepts)).check(z.minLength(1)),
);

export const partitionRules: Rules<TopicPartition> = {
  topic: required(text),
  partition: required(wholeNumber(0)),
};

export const offsetRules: Rules<PartitionOffset> = {
  ...partitionRules,
  offset: required(wholeNumber(0, Number.MAX_SAFE_INTEGER)),
};

export function checkName(argument: string, value: string): void {
  if (!text.accepts(value))
    throw invalidArgument(`${argument} must be ${text.expected}, not ${show(value)}.`);
}

export function checkPartitions<Place extends TopicPartition>(
  method: string,
  places: readonly Place[],
  rules: Rules<NoInfer<Place>>,
): void {
  if (!Array.isArray(places as unknown))
    throw invalidArgument(`${method} takes a list of partitions, not ${show(places)}.`);
  const seen = new Answers<true>();
  for (const place of places) {
    checkOptions(`A partition in ${method}`, place, rules);
    if (seen.for(place)) throw invalidArgument(`${method} is given ${partitionLabel(place)} twice.`);
    seen.add(place.topic, place.partition, true);
  }
}
