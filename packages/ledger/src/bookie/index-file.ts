// An entry log's index: the size of a directory (4), the directory, sealed, and then a table for each ledger in it.
// A start reads only the directory. A table is read, and its own checksum checked, when it is needed.
import { crc32c, int32, int64, type ReadStruct, Schema, structs } from '@lograft/protocol';
import { DamagedFileError, seal, type SharedFile, unseal } from '@lograft/storage';
import { EntryTable, ROW_BYTES } from './entry-table.ts';

const FORMAT = { magic: 'LGIX', version: 1 };
const LENGTH_BYTES = 4;

const summaryFields = {
  ledgerId: int64,
  firstEntry: int64,
  lastEntry: int64,
  rowCount: int32,
  recordBytes: int64,
  tableCrc: int64,
};
const directorySchema = new Schema({ logId: int64, tables: structs(summaryFields) });

export interface TableSummary extends Readonly<ReadStruct<typeof summaryFields>> {
  readonly tablePosition: number;
}

export function encodeIndex(
  logId: number,
  tables: ReadonlyMap<number, EntryTable>,
): { chunks: Buffer[]; summaries: TableSummary[] } {
  const listed = [...tables].map(([ledgerId, table]) => {
    const { firstEntry, lastEntry, rowCount, recordBytes } = table;
    return { ledgerId, firstEntry, lastEntry, rowCount, recordBytes, tableCrc: crc32c(table.bytes) };
  });
  const directory = Buffer.concat(seal(FORMAT, directorySchema.encode({ logId, tables: listed })));
  const length = Buffer.allocUnsafe(LENGTH_BYTES);
  length.writeUInt32BE(directory.length);
  return {
    chunks: [length, directory, ...[...tables.values()].map(({ bytes }) => bytes)],
    summaries: placed(listed, directory.length),
  };
}

/** Undefined if the file is missing or damaged. */
export function readSummaries(index: SharedFile, logId: number): Promise<TableSummary[] | undefined> {
  return index.use(async (file) => {
    const length = Buffer.alloc(LENGTH_BYTES);
    const fileBytes = await file.size();
    await file.read(length, 0);
    if (LENGTH_BYTES + length.readUInt32BE() > fileBytes) return undefined;
    const bytes = Buffer.alloc(length.readUInt32BE());
    await file.read(bytes, LENGTH_BYTES);
    try {
      const directory = directorySchema.decode(unseal(index.path, FORMAT, bytes));
      const summaries = placed(directory.tables, bytes.length);
      const fits = ({ tablePosition, rowCount }: TableSummary): boolean =>
        rowCount > 0 && tablePosition + rowCount * ROW_BYTES <= fileBytes;
      return directory.logId === logId && summaries.every(fits) ? summaries : undefined;
    } catch (error) {
      if (error instanceof DamagedFileError) return undefined;
      throw error;
    }
  });
}

/** Undefined if it is damaged. */
export async function readTable(index: SharedFile, summary: TableSummary): Promise<EntryTable | undefined> {
  const rows = Buffer.alloc(summary.rowCount * ROW_BYTES);
  await index.read(rows, summary.tablePosition);
  return crc32c(rows) === summary.tableCrc ? new EntryTable(rows) : undefined;
}

function placed(listed: readonly ReadStruct<typeof summaryFields>[], directoryBytes: number): TableSummary[] {
  let end = LENGTH_BYTES + directoryBytes;
  return listed.map((summary) => {
    const tablePosition = end;
    end += summary.rowCount * ROW_BYTES;
    return { ...summary, tablePosition };
  });
}
