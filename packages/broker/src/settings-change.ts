// Changing settings, for AlterConfigs and IncrementalAlterConfigs. The broker works out what each resource's settings
// become, and the controller commits that if they are still the ones that it was worked out from.
import {
  checkTopicName,
  describeNodeSetting,
  faultInGroupBounds,
  isIdleInMode,
  quote,
  ReplaceSettings,
  type Setting,
  type Settings,
  settingsList,
  settingsOwner,
  splitList,
  suggest,
  SyncMetadata,
  topicSettings,
} from '@lograft/metadata';
import {
  type Caller,
  ConfigOperation,
  ConfigResourceType,
  errorFields,
  type IncrementalAlterConfigs,
  type Refusal,
  refusal,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import { outcomeAt } from './cluster/controller-channel.ts';
import type { BrokerContext } from './context.ts';
import { limitPartitions, UNKNOWN_TOPIC } from './locate.ts';
import { repeatsIn } from './repeats.ts';
import { nodeLayers, warnIfFragile } from './topic-settings.ts';

export type Altering = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'controller' | 'nodeSettings'>;
type Resource = RequestOf<typeof IncrementalAlterConfigs>['resources'][number];
type Edit = Resource['configs'][number];
type Done = { readonly ok: true };
type Change = RequestOf<typeof ReplaceSettings>['changes'][number] & Done;

/** These requests name no timeout. This one is under the 30 s after which clients give up on theirs. */
const TIMEOUT_MS = 20_000;
/** More than any resource has settings. */
const MAX_EDITS = 1000;
const OPERATIONS: readonly number[] = Object.values(ConfigOperation);
const NAMED_TWICE = refusal('INVALID_REQUEST', 'The request names this resource twice.');

/** With `replacesAll`, whatever a resource's edits do not set goes back to its default. */
export async function alterSettings(
  context: Altering,
  resources: readonly Resource[],
  { caller, validateOnly, replacesAll }: { caller: Caller; validateOnly: boolean; replacesAll: boolean },
): Promise<ResponseInput<typeof IncrementalAlterConfigs>> {
  const { host, controller } = context;
  limitPartitions(context, [resources]);
  const deadlineMs = host.clock.monotonicMs() + TIMEOUT_MS;
  const labelOf = ({ resourceType, resourceName }: Resource): string => `${resourceType} ${resourceName}`;
  const repeated = repeatsIn(resources.map(labelOf));
  const synced = await controller.call(SyncMetadata, {}, TIMEOUT_MS);
  const outcomes = new Map<Resource, Done | Refusal>(
    resources.map((resource) => [resource, repeated.has(labelOf(resource)) ? NAMED_TWICE : synced]),
  );

  // A round is repeated only for those that another request changed meanwhile, and the deadline ends them all.
  let pending = resources.filter((resource) => outcomes.get(resource)?.ok);
  while (pending.length > 0) {
    const planned = pending.flatMap((resource) => {
      const change = plan(context, resource, replacesAll);
      outcomes.set(resource, change);
      return change.ok ? { resource, change } : [];
    });
    if (validateOnly || planned.length === 0) break;
    const replaced = await controller.call(
      ReplaceSettings,
      { origin: caller, changes: planned.map(({ change }) => change) },
      deadlineMs - host.clock.monotonicMs(),
    );
    pending = [];
    for (const [position, { resource }] of planned.entries()) {
      const outcome = outcomeAt(replaced, position);
      outcomes.set(resource, outcome);
      if (outcome.ok && outcome.isStale) pending.push(resource);
      else if (outcome.ok) announce(context, resource);
    }
  }
  return {
    responses: [...outcomes].map(([{ resourceType, resourceName }, outcome]) => ({
      resourceType,
      resourceName,
      ...errorFields(outcome),
    })),
  };
}

function plan(context: Altering, resource: Resource, replacesAll: boolean): Change | Refusal {
  const { resourceType, configs: edits } = resource;
  const found = checkEdits(edits) ?? findKey(context, resource);
  if (!found.ok) return found;
  const owner = settingsOwner(context.cluster.image, resourceType, found.key, context.config);
  if (!owner.ok) return owner;
  const next = new Map(replacesAll ? [] : owner.current);
  for (const edit of edits) {
    const fault = apply(edit, next, owner.declared);
    if (fault !== undefined) return fault;
  }
  const fault =
    (resourceType === ConfigResourceType.BROKER ? checkNodeNames(context, next) : undefined) ??
    owner.check(next) ??
    (resourceType === ConfigResourceType.GROUP ? checkGroupBounds(context, next) : undefined);
  return fault ?? { ...found, resourceType, current: settingsList(owner.current), next: settingsList(next) };
}

function checkEdits(edits: readonly Edit[]): Refusal | undefined {
  const invalid = (message: string): Refusal => refusal('INVALID_REQUEST', message);
  if (edits.length > MAX_EDITS)
    return invalid(`A request may change at most ${MAX_EDITS} settings of a resource.`);
  const [twice] = repeatsIn(edits.map(({ name }) => name));
  if (twice !== undefined) return invalid(`The request names ${quote(twice)} twice.`);
  for (const { name, configOperation, value } of edits) {
    if (!OPERATIONS.includes(configOperation)) return invalid(`There is no operation ${configOperation}.`);
    if (value === null && configOperation !== ConfigOperation.DELETE)
      return invalid(`The value of ${quote(name)} is null.`);
  }
  return undefined;
}

/** A topic goes by its id, so that a repeat of the request can never change a later namesake. */
function findKey(
  { config, cluster }: Altering,
  { resourceType, resourceName: name }: Resource,
): (Done & { key: string }) | Refusal {
  if (resourceType === ConfigResourceType.TOPIC) {
    if (name === '') return refusal('INVALID_REQUEST', 'The topic name is empty.');
    const topic = cluster.image.topicNamed(name);
    return topic ? { ok: true, key: topic.id } : (checkTopicName(name) ?? UNKNOWN_TOPIC);
  }
  if (resourceType === ConfigResourceType.BROKER && name !== '' && name !== String(config.nodeId))
    return refusal(
      'INVALID_REQUEST',
      `This is broker ${config.nodeId}, which can alter only itself or all brokers.`,
    );
  return { ok: true, key: name };
}

function apply(
  { name, configOperation, value }: Edit,
  settings: Map<string, string>,
  declared: readonly Setting[],
): Refusal | undefined {
  if (configOperation === ConfigOperation.DELETE || value === null) {
    settings.delete(name);
  } else if (configOperation === ConfigOperation.SET) {
    settings.set(name, value);
  } else {
    const setting = declared.find((each) => each.name === name);
    if (setting?.type.name !== 'list')
      return refusal(
        'INVALID_CONFIG',
        `${quote(name)} is not a list, so it cannot be added to or taken from.`,
      );
    const items = new Set(splitList(settings.get(name) ?? setting.defaultText ?? ''));
    for (const item of splitList(value)) {
      if (configOperation === ConfigOperation.APPEND) items.add(item);
      else items.delete(item);
    }
    settings.set(name, [...items].join(','));
  }
  return undefined;
}

/** Kafka keeps unknown names, for its plugins. Here nothing would ever read one. */
function checkNodeNames({ nodeSettings }: Altering, settings: Settings): Refusal | undefined {
  const names = nodeSettings.map(({ name }) => name);
  const unknown = [...settings.keys()].find((name) => !names.includes(name));
  return unknown === undefined
    ? undefined
    : refusal('INVALID_CONFIG', `Unknown broker config name: ${quote(unknown)}${suggest(unknown, names)}`);
}

function checkGroupBounds(context: Altering, settings: Settings): Refusal | undefined {
  const fault = faultInGroupBounds(settings, (name) => {
    const setting = context.nodeSettings.find((each) => each.name === name);
    return Number(setting && describeNodeSetting(setting, nodeLayers(context)).value);
  });
  return fault === undefined ? undefined : refusal('INVALID_CONFIG', fault);
}

function announce(context: Altering, { resourceType, resourceName, configs }: Resource): void {
  const { host, cluster } = context;
  const { TOPIC, GROUP } = ConfigResourceType;
  const kind = resourceType === TOPIC ? 'topic' : resourceType === GROUP ? 'group' : 'broker';
  const subject = resourceName === '' ? 'all brokers' : `${kind} ${quote(resourceName)}`;
  host.logger.info({ settings: configs.map(({ name }) => name) }, `Changed the settings of ${subject}`);
  const topic = resourceType === TOPIC ? cluster.image.topicNamed(resourceName) : undefined;
  if (configs.some(({ name }) => name.includes('ledger.'))) {
    for (const each of topic ? [topic] : cluster.image.topics.values()) warnIfFragile(context, each);
  }
  const idle = topicSettings
    .filter(
      (setting) => topic && (setting.kind === 'without-effect' || isIdleInMode(setting.name, topic.isLedger)),
    )
    .filter(({ name }) =>
      configs.some((edit) => edit.name === name && edit.configOperation !== ConfigOperation.DELETE),
    )
    .map(({ name }) => name);
  if (idle.length > 0)
    host.logger.warn({}, `These settings of ${subject} are kept but have no effect: ${idle.join(', ')}`);
}
