import { createRequire } from 'node:module';
import { startNode } from 'lograft';
import { ClientError, Consumer, Producer } from 'lograft/client';
import roundTrip from './round-trip.cjs';

if (createRequire(import.meta.url)('lograft/client').ClientError !== ClientError)
  throw new Error('Two copies.');
await roundTrip({ startNode }, { Consumer, Producer });
