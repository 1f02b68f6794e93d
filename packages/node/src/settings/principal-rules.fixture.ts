// For the fuzzing and the comparison with Kafka, which are outside this package.
export { parsePrincipalRules, principalOf } from './principal-rules.ts';
