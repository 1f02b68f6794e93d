// High watermarks across a restart. They are only a lower bound, so losing the file hides no record for long.
// Each log's end is saved too: after a clean shutdown it shows whether files have gone missing since.
import { DiskError, type Host } from '@lograft/host';
import { int32, int64, type ReadStruct, Schema, structs, uuid } from '@lograft/protocol';
import { DamagedFileError, readSealedFile, writeSealedFile } from '@lograft/storage';
import { keyOf } from './replica-fetch.ts';

const FORMAT = { magic: 'LGHW', version: 1 };
const markFields = { topicId: uuid, index: int32, highWatermark: int64, endOffset: int64 };
const schema = new Schema({ partitions: structs(markFields) });

export type SavedMarks = ReadStruct<typeof markFields>;

export class HighWatermarkFile {
  private readonly path: string;
  private written: Buffer | undefined;
  private writing: Promise<void> | undefined;

  constructor(
    private readonly host: Pick<Host, 'disk' | 'logger'>,
    directory: string,
  ) {
    this.path = `${directory}/high-watermarks`;
  }

  /** By partition key. */
  async read(): Promise<Map<string, SavedMarks>> {
    try {
      this.written = await readSealedFile(this.host.disk, this.path, FORMAT);
    } catch (error) {
      if (!(error instanceof DamagedFileError)) throw error;
      this.host.logger.warn({}, `${error.message} The high watermarks will be learnt anew.`);
    }
    const partitions = this.written === undefined ? [] : schema.decode(this.written).partitions;
    return new Map(partitions.map((partition) => [keyOf(partition), partition]));
  }

  get isWriting(): boolean {
    return this.writing !== undefined;
  }

  async write(partitions: readonly SavedMarks[]): Promise<void> {
    await this.writing;
    const body = schema.encode({ partitions });
    if (this.written?.equals(body) ?? partitions.length === 0) return;
    this.writing = writeSealedFile(this.host.disk, this.path, FORMAT, body).then(
      () => void (this.written = body),
      (error: unknown) => {
        if (!(error instanceof DiskError)) throw error;
        this.host.logger.warn({}, `Cannot save the high watermarks: ${error.message}`);
      },
    );
    await this.writing;
    this.writing = undefined;
  }
}
