// The fields that the wire and the log file share.
import { bytes, int32, int64, string, struct, structs, uint16 } from '@lograft/protocol';

export const endpoint = struct({ host: string, port: uint16 });
export const identityFields = { nodeId: int32, directoryId: string };
export const memberFields = { ...identityFields, endpoint };
export const members = structs(memberFields);
export const entries = structs({ term: int64, command: bytes.nullable(), voters: members.nullable() });
