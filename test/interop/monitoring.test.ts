// The HTTP listener on real processes. It is in this project to keep `npm test` short.
import { describe } from 'vitest';
import { badRequestCases } from './monitoring/bad-requests.ts';
import { failureCases } from './monitoring/failures.ts';
import { manyPartitionCases } from './monitoring/many-partitions.ts';
import { signInCases } from './monitoring/sign-in.ts';

describe('with authentication', signInCases);
describe('bad input', badRequestCases);
describe('as nodes fail', failureCases);
if (process.env.LOGRAFT_TEST_FULL) describe('at scale', manyPartitionCases);
