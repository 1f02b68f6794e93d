import { clientSuites } from '../client/suites.ts';

await clientSuites('lograft', 'ledger');
