import {
  type Api,
  ConfigOperation,
  ConfigResourceType,
  DescribeConfigs,
  IncrementalAlterConfigs,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';
import * as z from 'zod/mini';
import { accepted, FinalError, invalidArgument } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { groupLabel, topicLabel } from '../cluster/topic.ts';
import { checkOptions, choice, either, flag, required, rule, text, wholeNumber } from '../option-rules.ts';
import type { Calls } from './calls.ts';
import type { ChangeOptions, ConfigChanges, ConfigEntry, ConfigResource, ConfigSource } from './types.ts';

/** By their numbers on the wire. */
const SOURCES: Readonly<Record<number, ConfigSource>> = {
  1: 'DYNAMIC_TOPIC_CONFIG',
  2: 'DYNAMIC_BROKER_CONFIG',
  3: 'DYNAMIC_DEFAULT_BROKER_CONFIG',
  4: 'STATIC_BROKER_CONFIG',
  5: 'DEFAULT_CONFIG',
  8: 'DYNAMIC_GROUP_CONFIG',
};

interface Target {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly label: string;
  /** The source of what is set on the resource itself. */
  readonly ownSource: ConfigSource;
  /** Set if only that broker can answer. */
  readonly brokerId?: number;
}

function targetOf(resource: ConfigResource): Target {
  checkOptions('A resource', resource, {
    topic: text,
    broker: either(wholeNumber(0), choice('default')),
    groupId: text,
  });
  const { topic, broker, groupId } = resource;
  if ([topic, broker, groupId].filter((name) => name !== undefined).length !== 1)
    throw invalidArgument('A resource has exactly one of topic, broker and groupId.');
  const { TOPIC, GROUP, BROKER } = ConfigResourceType;
  if (topic !== undefined)
    return {
      resourceType: TOPIC,
      resourceName: topic,
      label: topicLabel(topic),
      ownSource: 'DYNAMIC_TOPIC_CONFIG',
    };
  if (groupId !== undefined)
    return {
      resourceType: GROUP,
      resourceName: groupId,
      label: groupLabel(groupId),
      ownSource: 'DYNAMIC_GROUP_CONFIG',
    };
  return broker === 'default'
    ? {
        resourceType: BROKER,
        resourceName: '',
        label: 'all brokers',
        ownSource: 'DYNAMIC_DEFAULT_BROKER_CONFIG',
      }
    : {
        resourceType: BROKER,
        resourceName: String(broker),
        label: `broker ${broker}`,
        ownSource: 'DYNAMIC_BROKER_CONFIG',
        brokerId: broker,
      };
}

export async function describeConfigs(calls: Calls, resource: ConfigResource): Promise<ConfigEntry[]> {
  const target = targetOf(resource);
  return calls.read(`describe the settings of ${target.label}`, () => describe(calls.cluster, target));
}

async function describe(cluster: Cluster, target: Target): Promise<ConfigEntry[]> {
  const resources = [{ ...target, configurationKeys: null }];
  const { results } = await ask(cluster, target, DescribeConfigs, { resources, includeSynonyms: true });
  return accepted(results[0], target.label).configs.map((config) => ({
    name: config.name,
    value: config.value,
    source: SOURCES[config.configSource] ?? 'UNKNOWN',
    isReadOnly: config.readOnly,
    isSensitive: config.isSensitive,
    synonyms: config.synonyms.map(({ name, value, source }) => ({
      name,
      value,
      source: SOURCES[source] ?? 'UNKNOWN',
    })),
  }));
}

export async function alterConfigs(
  calls: Calls,
  resource: ConfigResource,
  changes: ConfigChanges,
  options: ChangeOptions,
): Promise<void> {
  const target = targetOf(resource);
  const values = z.union([z.string(), z.number(), z.boolean(), z.null()]);
  checkOptions(
    'alterConfigs',
    { changes },
    {
      changes: required(
        rule('an object of strings, numbers, booleans and nulls', z.record(z.string(), values)),
      ),
    },
  );
  checkOptions('alterConfigs', options, { validateOnly: flag });
  const configs = Object.entries(changes).map(([name, value]) =>
    value === null
      ? { name, configOperation: ConfigOperation.DELETE, value }
      : { name, configOperation: ConfigOperation.SET, value: String(value) },
  );
  const request = { resources: [{ ...target, configs }], validateOnly: options.validateOnly ?? false };
  await calls.change(`alter the settings of ${target.label}`, async (controller) => {
    const { responses } =
      target.brokerId === undefined
        ? await controller.request(IncrementalAlterConfigs, request)
        : await ask(calls.cluster, target, IncrementalAlterConfigs, request);
    accepted(responses[0], target.label);
  });
  if (request.validateOnly) return;
  await calls.untilSeen(target.label, async () => {
    const own = (await describe(calls.cluster, target)).filter(({ source }) => source === target.ownSource);
    return configs.every(({ name, value }) =>
      shows(
        own.find((entry) => entry.name === name),
        value,
      ),
    );
  });
}

/** A broker hides a secret, and writes other values back in its own way. */
function shows(entry: ConfigEntry | undefined, value: string | null): boolean {
  if (entry === undefined || value === null) return entry === undefined && value === null;
  const plain = (given: string): string => given.toLowerCase().replaceAll(/\s/g, '');
  return entry.value === null || plain(entry.value) === plain(value) || Number(entry.value) === Number(value);
}

async function ask<A extends Api>(
  cluster: Cluster,
  { brokerId }: Target,
  api: A,
  body: RequestInput<A>,
): Promise<ResponseOf<A>> {
  if (brokerId === undefined) return cluster.askAny(api, body);
  const { brokers } = await cluster.metadata([]);
  if (!brokers.some(({ nodeId }) => nodeId === brokerId))
    throw new FinalError('BROKER_NOT_AVAILABLE', `The cluster has no live broker ${brokerId}.`);
  return cluster.broker(brokerId).request(api, body);
}
