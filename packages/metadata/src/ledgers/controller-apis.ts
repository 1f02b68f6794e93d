// What owners and bookies ask of the controller.
import { bool, int32, int64, type ReadStruct, struct, structs, uuid } from '@lograft/protocol';
import { defineControllerApi } from '../controller-apis.ts';
import { fragmentFields, memberFields, quorumFields, summaryFields } from './records.ts';

/** Each part is granted or refused by itself, in this order. */
const chainChangeFields = {
  /** Replaces bookies of the open ledger, from an entry on. */
  fragment: struct(fragmentFields).nullable().default(null),
  /** Ends the open ledger, or removes it if it has no entry. Bookies replaced in recovery are published only here. */
  seal: struct({ summary: struct(summaryFields), fragments: structs(fragmentFields) })
    .nullable()
    .default(null),
  /** Begins a ledger where the chain ends, if every one before it is sealed. */
  open: struct({ ...quorumFields, ensemble: structs(memberFields) })
    .nullable()
    .default(null),
  /** Raises the start offset, and deletes the sealed ledgers with lower ids than the first that is kept. */
  trim: struct({ startOffset: int64, firstKeptId: int64 }).nullable().default(null),
  /** Begins a new leader epoch, for an owner whose ledger has been fenced under it. */
  renew: bool.default(false),
};

/** As with the ISR, an owner learns the answer from the metadata log alone: the partition epoch moves, granted or not. */
export const AlterChains = defineControllerApi(
  'AlterChains',
  1050,
  {
    brokerId: int32,
    proposals: structs({ topicId: uuid, index: int32, partitionEpoch: int32, ...chainChangeFields }),
  },
  {},
);

export type ChainChange = Partial<ReadStruct<typeof chainChangeFields>>;
