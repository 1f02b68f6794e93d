import { defineApi, int16, int32, string, structs, uint16, uuid } from '../schema/index.ts';

const response = { throttleTimeMs: int32.default(0), errorCode: int16, errorMessage: string.nullable() };

export const AddRaftVoter = defineApi({
  name: 'AddRaftVoter',
  key: 80,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    clusterId: string.nullable(),
    timeoutMs: int32,
    voterId: int32,
    voterDirectoryId: uuid,
    listeners: structs({ name: string, host: string, port: uint16 }),
  },
  response,
});

export const RemoveRaftVoter = defineApi({
  name: 'RemoveRaftVoter',
  key: 81,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: { clusterId: string.nullable(), voterId: int32, voterDirectoryId: uuid },
  response,
});
