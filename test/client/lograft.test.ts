import { clientSuites } from './suites.ts';

await clientSuites('lograft');
