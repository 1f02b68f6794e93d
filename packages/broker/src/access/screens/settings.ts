// The screens of the APIs that describe and change settings.
import { DENIED, type Operation, resourceOfSettings } from '@lograft/metadata';
import {
  AlterConfigs,
  DescribeConfigs,
  errorFields,
  IncrementalAlterConfigs,
  type ListConfigResources,
} from '@lograft/protocol';
import type { Access } from '../access.ts';
import { codeOf, onCluster, onEach } from '../screen.ts';

interface Resource {
  readonly resourceType: number;
  readonly resourceName: string;
}

function refuse(
  operation: Operation,
  { resourceType, resourceName }: Resource,
  access: Access,
): (Resource & ReturnType<typeof errorFields>) | undefined {
  const { type, name } = resourceOfSettings(resourceType, resourceName);
  return access.may(operation, type, name)
    ? undefined
    : { resourceType, resourceName, ...errorFields(DENIED[type]) };
}

export const screenDescribeConfigs = onEach(DescribeConfigs, 'resources', 'results', (resource, access) => {
  const refused = refuse('DESCRIBE_CONFIGS', resource, access);
  return refused && { ...refused, configs: [] };
});

export const screenAlterConfigs = onEach(AlterConfigs, 'resources', 'responses', (resource, access) =>
  refuse('ALTER_CONFIGS', resource, access),
);

export const screenIncrementalAlterConfigs = onEach(
  IncrementalAlterConfigs,
  'resources',
  'responses',
  (resource, access) => refuse('ALTER_CONFIGS', resource, access),
);

export const screenListConfigResources = onCluster<typeof ListConfigResources>(
  'DESCRIBE_CONFIGS',
  (denial) => ({
    errorCode: codeOf(denial),
    configResources: [],
  }),
);
