import { OperatorError } from '@lograft/host';
import { withoutUtf16 } from './encoding.ts';

export interface Line {
  /** From 1, counting blank lines too. */
  readonly number: number;
  readonly bytes: Buffer;
}

/** Far more than a broker takes by default. Input without newlines must not fill the memory. */
const MAX_LINE_MEBIBYTES = 64;
const [TAB, LF, CR, SPACE] = [0x09, 0x0a, 0x0d, 0x20];

/** The lines that each chunk completes. Bytes are not decoded; line endings, BOMs and blank lines are dropped. */
export async function* splitLines(input: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  const splitter = new LineSplitter();
  for await (const chunk of withoutUtf16(input)) yield splitter.split(chunk);
  yield splitter.split(Buffer.of(LF));
}

/** As for Kafka's console producer, a line ends at LF, CR or CRLF. */
class LineSplitter {
  #number = 1;
  #pieces: Buffer[] = [];
  #sizeBytes = 0;
  #followsCr = false;

  split(chunk: Buffer): Line[] {
    const lines: Line[] = [];
    const find = (byte: number, from: number): number => {
      const at = chunk.indexOf(byte, from);
      return at === -1 ? chunk.length : at;
    };
    let [nextLf, nextCr] = [-1, -1];
    for (let start = 0; start < chunk.length;) {
      if (nextLf < start) nextLf = find(LF, start);
      if (nextCr < start) nextCr = find(CR, start);
      const end = Math.min(nextLf, nextCr);
      const completesCrlf = this.#followsCr && chunk[start] === LF;
      if (!completesCrlf) {
        this.#add(chunk.subarray(start, end));
        if (end < chunk.length) this.#finish(lines);
      }
      this.#followsCr = chunk[end] === CR;
      start = end + 1;
    }
    return lines;
  }

  #add(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#sizeBytes += piece.length;
    if (this.#sizeBytes > MAX_LINE_MEBIBYTES * 2 ** 20)
      throw new OperatorError(`Line ${this.#number} is longer than ${MAX_LINE_MEBIBYTES} MiB.`);
  }

  #finish(lines: Line[]): void {
    const pieces = this.#pieces;
    const bytes = withoutByteOrderMark((pieces.length === 1 && pieces[0]) || Buffer.concat(pieces));
    if (!isBlank(bytes)) lines.push({ number: this.#number, bytes });
    this.#number++;
    this.#pieces = [];
    this.#sizeBytes = 0;
  }
}

/** Any line may have one, since `cat` joins files as they are. */
function withoutByteOrderMark(line: Buffer): Buffer {
  return line[0] === 0xef && line[1] === 0xbb && line[2] === 0xbf ? line.subarray(3) : line;
}

function isBlank(line: Buffer): boolean {
  let at = 0;
  while (line[at] === SPACE || line[at] === TAB) at++;
  return at === line.length;
}
