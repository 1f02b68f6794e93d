import { protocolCases } from './protocol/index.ts';

await protocolCases('lograft');
