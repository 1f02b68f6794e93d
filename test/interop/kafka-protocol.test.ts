import { protocolCases } from '../cluster/protocol/index.ts';

await protocolCases('kafka');
