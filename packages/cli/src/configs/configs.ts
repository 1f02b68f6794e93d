import type { Admin, ConfigChanges, ConfigEntry, ConfigResource, ConfigSource } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { chooseAction, exactlyOne } from '../actions.ts';
import { exclude, MAX_INT } from '../flags.ts';
import { printable } from '../output.ts';
import { report } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import type { ConfigsFlags } from './flags.ts';

type EntityType = NonNullable<ConfigsFlags['entity-type']>;

interface Entity {
  readonly entityType: EntityType;
  /** Null for the defaults of all brokers. */
  readonly entityName: string | null;
}

const OWN_SOURCES: Record<EntityType, ConfigSource> = {
  topics: 'DYNAMIC_TOPIC_CONFIG',
  brokers: 'DYNAMIC_BROKER_CONFIG',
  groups: 'DYNAMIC_GROUP_CONFIG',
};

export async function configs(flags: ConfigsFlags): Promise<void> {
  const action = chooseAction('lograft configs', flags, {
    describe: ['all'],
    alter: ['add-config', 'add-config-file', 'delete-config'],
  });
  const { entityType, entityName } = entityOf(flags);
  if (action === 'describe') {
    return withAdmin(flags, async (admin) => {
      const names = entityName === undefined ? await namesOf(admin, entityType) : [entityName];
      await describe(
        admin,
        flags,
        names.map((name) => ({ entityType, entityName: name })),
      );
    });
  }
  if (entityName === undefined)
    throw new OperatorError('--alter needs --entity-name, or --entity-default for brokers.');
  const entity = { entityType, entityName };
  const changes = await changesOf(flags);
  await withAdmin(flags, (admin) => admin.alterConfigs(resourceOf(entity), changes));
  await report(flags, { ...entity, changes }, () => [
    entityName === null
      ? 'Completed updating default config for brokers in the cluster.'
      : `Completed updating config for ${labelOf(entity)}.`,
  ]);
}

/** Without a name, the flags mean every entity of the type. */
function entityOf(flags: ConfigsFlags): { entityType: EntityType; entityName: string | null | undefined } {
  const way = exactlyOne('lograft configs', flags, [
    'entity-type',
    'topic',
    'broker',
    'broker-defaults',
    'group',
  ]);
  const { 'entity-type': entityType, 'entity-name': entityName } = flags;
  if (entityType === undefined) {
    exclude(flags, way, ['entity-name', 'entity-default']);
    if (way === 'topic') return { entityType: 'topics', entityName: flags.topic };
    if (way === 'group') return { entityType: 'groups', entityName: flags.group };
    return { entityType: 'brokers', entityName: flags.broker?.toString() ?? null };
  }
  exclude(flags, 'entity-default', ['entity-name']);
  if (entityType !== 'brokers' && flags['entity-default'])
    throw new OperatorError('--entity-default is only for --entity-type brokers.');
  if (
    entityType === 'brokers' &&
    entityName !== undefined &&
    !(/^\d+$/.test(entityName) && Number(entityName) <= MAX_INT)
  )
    throw new OperatorError(`For brokers, --entity-name takes an id, not ${JSON.stringify(entityName)}.`);
  return { entityType, entityName: flags['entity-default'] ? null : entityName };
}

async function changesOf(flags: ConfigsFlags): Promise<ConfigChanges> {
  exclude(flags, 'add-config', ['add-config-file']);
  const changes = new Map<string, string | null>(flags['add-config']);
  if (flags['add-config-file'] !== undefined) {
    const { readSettingsFile } = await import('@lograft/node/settings-file');
    for (const { key, value } of await readSettingsFile(flags['add-config-file'])) changes.set(key, value);
  }
  for (const name of new Set(flags['delete-config']?.flat())) {
    if (changes.has(name))
      throw new OperatorError(`${JSON.stringify(name)} cannot be both added and deleted.`);
    changes.set(name, null);
  }
  if (changes.size === 0)
    throw new OperatorError('--alter needs a setting in --add-config, --add-config-file or --delete-config.');
  return Object.fromEntries(changes);
}

async function namesOf(admin: Admin, entityType: EntityType): Promise<(string | null)[]> {
  if (entityType === 'topics') return admin.listTopics();
  if (entityType === 'groups') return (await admin.listGroups()).map(({ groupId }) => groupId);
  return [...(await admin.describeCluster()).brokers.map(({ id }) => String(id)), null];
}

async function describe(admin: Admin, flags: ConfigsFlags, wanted: readonly Entity[]): Promise<void> {
  const entities: (Entity & { configs: ConfigEntry[] })[] = [];
  for (const entity of wanted) {
    const entries = await admin.describeConfigs(resourceOf(entity));
    const isShown = ({ source }: ConfigEntry): boolean =>
      flags.all || entity.entityName === null || source === OWN_SOURCES[entity.entityType];
    entities.push({ ...entity, configs: entries.filter(isShown).sort((a, b) => (a.name < b.name ? -1 : 1)) });
  }
  await report(flags, { entities }, () =>
    entities.flatMap((entity) => [
      entity.entityName === null
        ? 'Default configs for brokers in the cluster are:'
        : `${flags.all ? 'All' : 'Dynamic'} configs for ${labelOf(entity)} are:`,
      ...entity.configs.map(entryLine),
    ]),
  );
}

function entryLine({ name, value, isSensitive, synonyms }: ConfigEntry): string {
  const others = synonyms.map((synonym) => `${synonym.source}:${synonym.name}=${synonym.value}`);
  return printable(`  ${name}=${value} sensitive=${isSensitive} synonyms={${others.join(', ')}}`);
}

function labelOf({ entityType, entityName }: Entity): string {
  return `${entityType.slice(0, -1)} ${printable(entityName ?? '')}`;
}

function resourceOf({ entityType, entityName }: Entity): ConfigResource {
  if (entityName === null) return { broker: 'default' };
  if (entityType === 'brokers') return { broker: Number(entityName) };
  return entityType === 'topics' ? { topic: entityName } : { groupId: entityName };
}
