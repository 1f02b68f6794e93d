/** Two builds of the reference zstd library: Node's own, from 22.15, and one in WebAssembly before that. */
import * as zlib from 'node:zlib';
import { messageOf } from '@lograft/host';
import { undecodable } from './record-error.ts';

export interface ZstdEngine {
  compress(bytes: Buffer): Buffer;
  /** Inflates one whole frame. Undefined if it needs more than `capacityBytes`. */
  inflate(frame: Buffer, capacityBytes: number): Buffer | undefined;
}

interface ZlibZstd {
  readonly zstdCompressSync?: (bytes: Buffer) => Buffer;
  readonly zstdDecompressSync?: (bytes: Buffer, options: { maxOutputLength: number }) => Buffer;
}

export function builtInZstd(): ZstdEngine | undefined {
  const { zstdCompressSync, zstdDecompressSync } = zlib as ZlibZstd;
  if (zstdCompressSync === undefined || zstdDecompressSync === undefined) return undefined;
  return {
    compress: (bytes) => zstdCompressSync(bytes),
    inflate(frame, capacityBytes) {
      try {
        const bytes = zstdDecompressSync(frame, { maxOutputLength: Math.max(1, capacityBytes) });
        return bytes.length > capacityBytes ? undefined : bytes;
      } catch (error) {
        if (error instanceof RangeError) return undefined;
        throw undecodable('zstd', messageOf(error));
      }
    },
  };
}

declare const WebAssembly: {
  Module: new (binary: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { readonly exports: unknown };
};

/**
 * The binary of `@bokuweb/zstd-wasm`, used without its loader, which is asynchronous, allocates whatever
 * size a frame declares and never gives memory back. The names are minified, so its version is pinned.
 */
interface WasmExports {
  readonly f: { readonly buffer: ArrayBuffer; grow(pages: number): number };
  readonly g: () => void;
  readonly i: (sizeBytes: number) => number;
  readonly m: (to: number, capacity: number, from: number, size: number, level: number) => number;
  readonly r: (to: number, capacity: number, from: number, size: number) => number;
  readonly s: (sizeBytes: number) => number;
  readonly t: (pointer: number) => void;
}

interface WasmInstance {
  readonly memory: WasmExports['f'];
  readonly compressBound: WasmExports['i'];
  readonly compress: WasmExports['m'];
  readonly decompress: WasmExports['r'];
  readonly malloc: WasmExports['s'];
  readonly free: WasmExports['t'];
}

const PAGE_BYTES = 64 * 1024;
const DEFAULT_LEVEL = 3;
const DESTINATION_TOO_SMALL = -70;
/** WebAssembly memory cannot shrink, so an instance that has outgrown this is dropped. */
const MAX_KEPT_BYTES = 32 * 1024 * 1024;

export function wasmZstd(binary: Uint8Array): ZstdEngine {
  const module = new WebAssembly.Module(binary);
  let kept: WasmInstance | undefined;

  /** Gives the output of `call`, or zstd's negative error number. */
  function transform(
    input: Buffer,
    capacityOf: (wasm: WasmInstance) => number,
    call: (wasm: WasmInstance, to: number, capacity: number, from: number) => number,
  ): Buffer | number {
    const wasm = kept ?? instantiate(module);
    kept = undefined;
    const capacity = capacityOf(wasm);
    const from = wasm.malloc(input.length + capacity);
    if (from === 0) throw new RangeError('zstd is out of memory');
    const to = from + input.length;
    new Uint8Array(wasm.memory.buffer).set(input, from);
    const size = call(wasm, to, capacity, from);
    const output = size < 0 ? size : Buffer.from(new Uint8Array(wasm.memory.buffer, to, size));
    wasm.free(from);
    if (wasm.memory.buffer.byteLength <= MAX_KEPT_BYTES) kept = wasm;
    return output;
  }

  return {
    compress(bytes) {
      const output = transform(
        bytes,
        (wasm) => wasm.compressBound(bytes.length),
        (wasm, to, capacity, from) => wasm.compress(to, capacity, from, bytes.length, DEFAULT_LEVEL),
      );
      if (typeof output === 'number') throw new Error(`zstd failed to compress, with error ${-output}`);
      return output;
    },
    inflate(frame, capacityBytes) {
      const output = transform(
        frame,
        () => capacityBytes,
        (wasm, to, capacity, from) => wasm.decompress(to, capacity, from, frame.length),
      );
      if (output === DESTINATION_TOO_SMALL) return undefined;
      if (typeof output === 'number') throw undecodable('zstd', `the decoder gave error ${-output}`);
      return output;
    },
  };
}

function instantiate(module: object): WasmInstance {
  const abort = (): never => {
    throw new Error('zstd aborted');
  };
  const growTo = (sizeBytes: number): number => {
    wasm.f.grow(Math.ceil(((sizeBytes >>> 0) - wasm.f.buffer.byteLength) / PAGE_BYTES));
    return 1;
  };
  const imports = { a: { a: abort, b: abort, c: abort, d: abort, e: growTo } };
  const wasm = new WebAssembly.Instance(module, imports).exports as WasmExports;
  const { g: runConstructors } = wasm;
  runConstructors();
  return {
    memory: wasm.f,
    compressBound: wasm.i,
    compress: wasm.m,
    decompress: wasm.r,
    malloc: wasm.s,
    free: wasm.t,
  };
}
