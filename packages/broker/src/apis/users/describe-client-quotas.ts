import {
  DescribeClientQuotas,
  errorFields,
  QuotaMatch,
  type Refusal,
  refusal,
  type RequestOf,
} from '@lograft/protocol';
import { onCluster } from '../../access/screen.ts';
import { repeatsIn } from '../../repeats.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

type Component = RequestOf<typeof DescribeClientQuotas>['components'][number];

const ENTITY_TYPES = ['user', 'client-id', 'ip'];

/** There are no quotas, and no API that would set one. Kafka's configs tool asks for them when it describes users. */
export function describeClientQuotas(): Handler {
  return defineHandler(
    DescribeClientQuotas,
    onCluster('DESCRIBE_CONFIGS', (denial) => ({ ...errorFields(denial), entries: null })),
    ({ components }) => {
      const fault = components.map(faultInComponent).find(Boolean) ?? faultInCombination(components);
      return { ...errorFields(fault ?? { ok: true }), entries: fault === undefined ? [] : null };
    },
  );
}

function faultInComponent({ entityType, matchType, match }: Component): Refusal | undefined {
  if (entityType === '') return refusal('INVALID_REQUEST', 'An entity type is empty.');
  if (!ENTITY_TYPES.includes(entityType))
    return refusal('UNSUPPORTED_VERSION', `The entity types are ${ENTITY_TYPES.join(', ')}.`);
  if (!Object.values<number>(QuotaMatch).includes(matchType))
    return refusal('INVALID_REQUEST', `There is no match type ${matchType}.`);
  if ((matchType === QuotaMatch.EXACT) === (match === null))
    return refusal('INVALID_REQUEST', 'An exact match needs a name, and no other takes one.');
  return undefined;
}

function faultInCombination(components: readonly Component[]): Refusal | undefined {
  const types = components.map(({ entityType }) => entityType);
  if (repeatsIn(types).size > 0) return refusal('INVALID_REQUEST', 'The filter names an entity type twice.');
  if (types.includes('ip') && types.length > 1)
    return refusal('INVALID_REQUEST', 'A filter by ip cannot also be by user or client-id.');
  return undefined;
}
