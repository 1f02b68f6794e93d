// What bookies are asked and what they answer, read off their sockets, so that no node is taken at its word.
import type { Host, Socket } from '@lograft/host';
import {
  BufferPool,
  decodeRequest,
  decodeResponse,
  FRAME_PREFIX_BYTES,
  FrameReader,
  readRequestHeader,
  type RequestOf,
  type ResponseOf,
} from '@lograft/protocol';
import { AddEntries, ReadEntries } from '../../../../packages/ledger/src/internals.fixture.ts';

const MAX_FRAME_BYTES = 2 ** 30;
const API_KEY_END = FRAME_PREFIX_BYTES + 2;

/** Each is called as a request arrives, and what it gives is called as the answer leaves. */
export interface BookieListener {
  onAdd(request: RequestOf<typeof AddEntries>): (response: ResponseOf<typeof AddEntries>) => void;
  onRead(request: RequestOf<typeof ReadEntries>): (response: ResponseOf<typeof ReadEntries>) => void;
}

export function tapBookie(host: Host, listener: BookieListener): Host {
  const { network } = host;
  return {
    ...host,
    network: {
      connect: (...all) => network.connect(...all),
      listen: (endpoint, accept) => network.listen(endpoint, (socket) => accept(tapSocket(socket, listener))),
    },
  };
}

/** A connection whose first request is not for the bookie is left alone. */
function tapSocket(socket: Socket, listener: BookieListener): Socket {
  const unanswered = new Map<number, (frame: Buffer) => void>();
  const framesFor = (onFrame: (frame: Buffer) => void) =>
    new FrameReader(new BufferPool(0), MAX_FRAME_BYTES, ({ bytes }) => onFrame(bytes));
  const requests = framesFor((frame) => {
    const { apiKey, version, correlationId } = readRequestHeader(frame);
    if (apiKey === AddEntries.key) {
      const onAnswer = listener.onAdd(decodeRequest(AddEntries, version, frame));
      unanswered.set(correlationId, (answer) => onAnswer(decodeResponse(AddEntries, version, answer).body));
    } else if (apiKey === ReadEntries.key) {
      const onAnswer = listener.onRead(decodeRequest(ReadEntries, version, frame));
      unanswered.set(correlationId, (answer) => onAnswer(decodeResponse(ReadEntries, version, answer).body));
    }
  });
  const answers = framesFor((frame) => {
    const correlationId = frame.readInt32BE(0);
    unanswered.get(correlationId)?.(frame);
    unanswered.delete(correlationId);
  });
  let opening = Buffer.of();
  let isTapped = true;
  const hear = (bytes: Buffer) => {
    if (opening.length < API_KEY_END) opening = Buffer.concat([opening, bytes.subarray(0, API_KEY_END)]);
    if (opening.length >= API_KEY_END)
      isTapped = [AddEntries.key, ReadEntries.key].includes(opening.readInt16BE(FRAME_PREFIX_BYTES));
    if (isTapped) requests.onBytes(bytes);
  };
  return {
    peer: socket.peer,
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close: () => socket.close(),
    write(chunks, done) {
      if (isTapped) answers.onBytes(Buffer.concat(chunks));
      socket.write(chunks, done);
    },
    read: (reader) =>
      socket.read({
        nextBuffer: () => reader.nextBuffer(),
        onClose: (error) => reader.onClose(error),
        onBytes(bytes) {
          if (isTapped) hear(bytes);
          reader.onBytes(bytes);
        },
      }),
  };
}
