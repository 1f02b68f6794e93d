import { bool, defineApi, float64, int8, int16, int32, string, structs } from '../schema/index.ts';

export const QuotaMatch = { EXACT: 0, DEFAULT: 1, SPECIFIED: 2 } as const;

export const DescribeClientQuotas = defineApi({
  name: 'DescribeClientQuotas',
  key: 48,
  versions: { min: 0, max: 1 },
  flexibleFrom: 1,
  request: {
    components: structs({ entityType: string, matchType: int8, match: string.nullable() }),
    strict: bool,
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: string.nullable(),
    entries: structs({
      entity: structs({ entityType: string, entityName: string.nullable() }),
      values: structs({ key: string, value: float64 }),
    }).nullable(),
  },
});
