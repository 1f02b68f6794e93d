import { OperatorError } from '@lograft/host';

export interface Line {
  /** From 1, counting blank lines too. */
  readonly number: number;
  readonly bytes: Buffer;
}

/** No broker takes a longer request by default, and input without newlines must not fill the memory. */
const MAX_LINE_BYTES = 100 * 1024 * 1024;
const [LF, CR] = [0x0a, 0x0d];
const UTF8_BOM = Buffer.from('\uFEFF');

/** The lines that each chunk completes. Bytes are not decoded; line endings, a BOM and empty lines are dropped. */
export async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  let number = 1;
  let pieces: Buffer[] = [];
  let sizeBytes = 0;
  const add = (piece: Buffer): void => {
    pieces.push(piece);
    sizeBytes += piece.length;
    if (sizeBytes > MAX_LINE_BYTES) throw new OperatorError(`Line ${number} is longer than 100 MiB.`);
  };
  const finish = (into: Line[]): void => {
    let bytes = (pieces.length === 1 && pieces[0]) || Buffer.concat(pieces);
    if (number === 1) bytes = withoutByteOrderMark(bytes);
    if (bytes.at(-1) === CR) bytes = bytes.subarray(0, -1);
    if (bytes.length > 0) into.push({ number, bytes });
    number++;
    pieces = [];
    sizeBytes = 0;
  };

  for await (const chunk of chunks) {
    const lines: Line[] = [];
    let start = 0;
    for (let end; (end = chunk.indexOf(LF, start)) !== -1; start = end + 1) {
      add(chunk.subarray(start, end));
      finish(lines);
    }
    if (start < chunk.length) add(chunk.subarray(start));
    yield lines;
  }
  const last: Line[] = [];
  finish(last);
  yield last;
}

function withoutByteOrderMark(firstLine: Buffer): Buffer {
  if (['fffe', 'feff'].includes(firstLine.toString('hex', 0, 2))) {
    throw new OperatorError('The input is UTF-16, so save it as UTF-8 first.');
  }
  return firstLine.subarray(0, UTF8_BOM.length).equals(UTF8_BOM)
    ? firstLine.subarray(UTF8_BOM.length)
    : firstLine;
}
