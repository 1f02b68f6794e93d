// Holds a table against the definition in Kafka's jar. This finds what no generated value can: a tagged
// field, a null or a default that the table does not know of.
import { type Api, type Fields, type FieldSpec, type FieldType, ZERO_UUID } from '@lograft/protocol';
import { hasField, versionsOf } from '../../../packages/protocol/src/schema/values.fixture.ts';
import { type Oracle, SIDES } from './oracle.ts';

interface KafkaField {
  name: string;
  type: string;
  versions: string;
  nullableVersions?: string;
  flexibleVersions?: string;
  tag?: number;
  default?: string | number | boolean;
  fields?: KafkaField[];
}

interface KafkaDefinition {
  name: string;
  validVersions: string;
  flexibleVersions: string;
  fields: KafkaField[];
  commonStructs?: { name: string; fields: KafkaField[] }[];
}

/** One sentence for each way in which `api` departs from Kafka's definition. */
export async function layoutFaults(oracle: Oracle, api: Api): Promise<string[]> {
  const definitions = await oracle.ask<KafkaDefinition>(SIDES.map((side) => ({ key: api.key, side })));
  return SIDES.flatMap((side, index) =>
    versionsOf(api).flatMap((version) => {
      const definition = definitions[index]!;
      const ours = [
        `is named ${api.name.toLowerCase()}${side}`,
        'is valid: true',
        `is flexible: ${version >= api.flexibleFrom}`,
        ...describeOurs(api[side].fields, version, version >= api.flexibleFrom),
      ];
      const kafkas = [
        `is named ${definition.name.toLowerCase()}`,
        `is valid: ${includes(definition.validVersions, version)}`,
        `is flexible: ${includes(definition.flexibleVersions, version)}`,
        ...describeKafkas(definition, definition.fields, version),
      ];
      return [
        ...ours.filter((fact) => !kafkas.includes(fact)).map((fact) => `only in Lograft: ${fact}`),
        ...kafkas.filter((fact) => !ours.includes(fact)).map((fact) => `only in Kafka: ${fact}`),
      ].map((fault) => `${side} v${version}, ${fault}`);
    }),
  );
}

function describeOurs(fields: Fields, version: number, isFlexible: boolean, path = ''): string[] {
  let position = 0;
  return Object.entries(fields)
    .filter(([, { spec }]) => hasField(spec, version, isFlexible))
    .flatMap(([name, { spec }]) => {
      const element = spec.type.kind === 'array' ? spec.type.element : spec.type;
      return [
        ...describeField(path + name, {
          type: typeName(spec.type),
          place: spec.tag === undefined ? `position ${position++}` : `tag ${spec.tag}`,
          isNullable: version >= spec.nullableFrom,
          fallback: fallbackText(spec),
        }),
        ...(element.kind === 'struct'
          ? describeOurs(element.fields, version, isFlexible, `${path}${name}.`)
          : []),
      ];
    });
}

function describeKafkas(
  definition: KafkaDefinition,
  fields: KafkaField[],
  version: number,
  path = '',
): string[] {
  let position = 0;
  return fields
    .filter(({ versions }) => includes(versions, version))
    .flatMap((field) => {
      const name = path + field.name[0]!.toLowerCase() + field.name.slice(1);
      const elementType = field.type.replace('[]', '');
      const inner = field.fields ?? definition.commonStructs?.find((it) => it.name === elementType)?.fields;
      return [
        ...describeField(name, {
          type: inner === undefined ? field.type : field.type.replace(elementType, 'struct'),
          place: field.tag === undefined ? `position ${position++}` : `tag ${field.tag}`,
          isNullable: includes(field.nullableVersions ?? 'none', version),
          fallback: String(field.default ?? '').replace(/^0x.*/, (hex) => String(Number(hex))),
        }),
        ...describeKafkas(definition, inner ?? [], version, `${name}.`),
      ];
    });
}

function describeField(
  name: string,
  facts: { type: string; place: string; isNullable: boolean; fallback: string },
): string[] {
  const isZero = ['', '0', 'false', ZERO_UUID].includes(facts.fallback);
  return [
    `${name} is ${facts.type} at ${facts.place}`,
    ...(facts.isNullable ? [`${name} is nullable`] : []),
    ...(isZero ? [] : [`${name} defaults to ${facts.fallback}`]),
  ];
}

function typeName(type: FieldType): string {
  if (type.kind === 'array') return `[]${typeName(type.element)}`;
  return type.kind === 'id64' ? 'int64' : type.kind;
}

function fallbackText({ fallback = '' }: FieldSpec): string {
  return typeof fallback === 'object' ? JSON.stringify(fallback) : `${fallback as string}`;
}

/** Kafka writes a range of versions as `3`, `3-5`, `3+` or `none`. */
function includes(range: string, version: number): boolean {
  const [min, max = range.endsWith('+') ? Infinity : min] = range.match(/\d+/g)?.map(Number) ?? [];
  return min !== undefined && min <= version && version <= max!;
}
