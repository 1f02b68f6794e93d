// The newest offset of each key, in a fixed amount of memory.
//
// A key stands in it as a 128-bit keyed hash, so that a long key costs no more than a short one. Kafka uses MD5,
// under which anyone can write two keys that delete each other. The secret here is drawn afresh for each map and
// never leaves the process, so chosen keys collide no sooner than random ones: for 3 million keys in the map and
// a billion looked up, about once in 10^23 rounds. Nor can they crowd one part of the table.
import type { Random } from '@lograft/host';
import { SECRET_BYTES, SipHash } from './siphash.ts';

/** Four of hash, and one for the offset's distance from the first, plus 1. There 0 marks a free slot. */
const SLOT_WORDS = 5;
const OFFSET_WORD = 4;
const SLOT_BYTES = 4 * SLOT_WORDS;
const MAX_DISTANCE = 2 ** 31 - 2;
/** Beyond this, linear probing for a key that is absent takes more than a dozen steps. */
const MAX_LOAD = 0.8;
const RELEASE_STEP_BYTES = 128 * 1024;

/** Node 20 has these, but not all else that their library of types declares. */
interface ResizableMemory extends ArrayBuffer {
  resize(sizeBytes: number): void;
}
const ResizableMemory = ArrayBuffer as unknown as new (
  sizeBytes: number,
  options: { maxByteLength: number },
) => ResizableMemory;

export class KeyMap {
  size = 0;
  private readonly capacity: number;
  private readonly slotCount: number;
  private readonly memory: ResizableMemory;
  private readonly words: Int32Array;
  private readonly hasher: SipHash;
  private firstOffset = 0;

  /** Takes no more than `budgetBytes`, nor than `maxKeys` would fill, but has room for one key in any case. */
  constructor(random: Random, budgetBytes: number, maxKeys: number) {
    this.slotCount = Math.max(
      2,
      Math.min(Math.floor(budgetBytes / SLOT_BYTES), Math.ceil(maxKeys / MAX_LOAD) + 1),
    );
    this.capacity = Math.floor(this.slotCount * MAX_LOAD);
    const sizeBytes = this.slotCount * SLOT_BYTES;
    this.memory = new ResizableMemory(sizeBytes, { maxByteLength: sizeBytes });
    this.words = new Int32Array(this.memory);
    this.hasher = new SipHash(random.bytes(SECRET_BYTES));
  }

  /** Offsets must rise from call to call. False, and no change, if there is no room for this key or offset. */
  put(bytes: Uint8Array, keyStart: number, keyEnd: number, offset: number): boolean {
    if (this.size === 0) this.firstOffset = offset;
    if (offset - this.firstOffset > MAX_DISTANCE) return false;
    const { words } = this;
    const at = this.find(bytes, keyStart, keyEnd);
    if (words[at + OFFSET_WORD] === 0) {
      if (this.size === this.capacity) return false;
      this.size += 1;
      for (let word = 0; word < OFFSET_WORD; word++) words[at + word] = this.hasher.digest[word] ?? 0;
    }
    words[at + OFFSET_WORD] = offset - this.firstOffset + 1;
    return true;
  }

  /** -1 if the key is absent. */
  get(bytes: Uint8Array, keyStart: number, keyEnd: number): number {
    if (this.size === 0) return -1;
    const stored = this.words[this.find(bytes, keyStart, keyEnd) + OFFSET_WORD] ?? 0;
    return stored === 0 ? -1 : this.firstOffset + stored - 1;
  }

  /**
   * Ends the map's use, and gives some of its memory back to the system. True while more is left. Were it left to
   * the garbage collector, the next map could be filled while this one was still resident.
   */
  releaseSome(): boolean {
    this.memory.resize(Math.max(0, this.memory.byteLength - RELEASE_STEP_BYTES));
    return this.memory.byteLength > 0;
  }

  /** The first word of the key's slot, or of the free one that it would take. One is always free. */
  private find(bytes: Uint8Array, keyStart: number, keyEnd: number): number {
    const { words, hasher, slotCount } = this;
    hasher.hash(bytes, keyStart, keyEnd);
    const { digest } = hasher;
    const endAt = slotCount * SLOT_WORDS;
    let at = (((digest[0] ?? 0) >>> 1) % slotCount) * SLOT_WORDS;
    while (words[at + OFFSET_WORD] !== 0) {
      const isSame =
        words[at] === digest[0] &&
        words[at + 1] === digest[1] &&
        words[at + 2] === digest[2] &&
        words[at + 3] === digest[3];
      if (isSame) break;
      at += SLOT_WORDS;
      if (at === endAt) at = 0;
    }
    return at;
  }
}
