import { Producer, type ProducerOptions } from '@lograft/client';
import type { Socket } from '@lograft/host';
import { createClientPorts } from '@lograft/host/node/client';
import { ApiVersions, EndTxn } from '@lograft/protocol';
import { onTestFinished } from 'vitest';

const KEY_AT = 4;
const VERSION_AT = 6;

export interface Tampering {
  /** Brokers are made to answer in the first version of ApiVersions, which names no feature. */
  readonly hidesFeatures: boolean;
  /** So many EndTxn requests reach the coordinator, and then lose their connection. */
  lostEndCount: number;
  /** Of each EndTxn. */
  readonly endVersions: number[];
}

/** A producer of a real cluster, whose own sockets play tricks on it. */
export function tamperedProducer(options: ProducerOptions, tampering: Tampering): Producer {
  const fail = (error: unknown) => {
    throw error;
  };
  const ports = createClientPorts(fail, undefined);
  const connect = async (endpoint, timeoutMs) =>
    tamper(await ports.network.connect(endpoint, timeoutMs), tampering);
  const producer = new Producer({ ...ports, fail, network: { ...ports.network, connect } }, options);
  onTestFinished(() => producer.close({ discard: true }).then(ports.disconnect));
  return producer;
}

function tamper(socket: Socket, tampering: Tampering): Socket {
  let isLosing = false;
  return {
    peer: socket.peer,
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close: () => socket.close(),
    read: (reader) =>
      socket.read({
        nextBuffer: () => undefined,
        onBytes: (bytes) => (isLosing ? socket.close() : reader.onBytes(bytes)),
        onClose: (error) => reader.onClose(error),
      }),
    write(chunks, done) {
      const frame = Buffer.concat(chunks);
      const [key, version] = [frame.readInt16BE(KEY_AT), frame.readInt16BE(VERSION_AT)];
      if (key === ApiVersions.key && version > 0 && tampering.hidesFeatures)
        frame.writeInt16BE(999, VERSION_AT);
      if (key === EndTxn.key) {
        tampering.endVersions.push(version);
        isLosing = tampering.lostEndCount-- > 0;
      }
      socket.write([frame], done);
    },
  };
}
