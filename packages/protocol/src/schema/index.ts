export * from './api.ts';
export * from './field.ts';
export { ProtocolError, Reader } from './reader.ts';
export { Schema } from './schema.ts';
export { totalBytes, Writer } from './writer.ts';
