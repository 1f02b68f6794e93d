import { describe } from 'vitest';
import { movesSuite } from './moves/moves.suite.ts';

const isThorough = Boolean(process.env.LOGRAFT_TEST_FULL);

describe('on Lograft', () => movesSuite('lograft', { isThorough }));
if (isThorough) describe('on Apache Kafka', () => movesSuite('kafka', { isThorough }));
