export interface RecordHeader {
  readonly key: string;
  readonly value: Buffer | null;
}

/** A record on its way into a batch. */
export interface NewRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers?: readonly RecordHeader[] | undefined;
  readonly timestamp: number;
}

/** A record read from a batch. Its bytes are views of the batch, or of what that inflated to. */
export interface BatchRecord extends NewRecord {
  readonly offset: number;
  readonly headers: readonly RecordHeader[];
}

export const NO_TIMESTAMP = -1;
