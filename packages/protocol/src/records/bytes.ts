/** A view, not a copy. Bytes lose their `Buffer` methods when they cross threads. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** `Buffer.concat` without the copy of a lone chunk. */
export function join(chunks: readonly Buffer[]): Buffer {
  return (chunks.length === 1 ? chunks[0] : undefined) ?? Buffer.concat(chunks);
}
