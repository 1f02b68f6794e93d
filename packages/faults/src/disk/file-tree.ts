import { DiskError } from '@lograft/host';
import type { SeededRandom } from '../seeded-random.ts';
import { FileContent } from './file-content.ts';
import type { PowerLoss } from './power-loss.ts';

const MAX_NAME_BYTES = 255;

type Inode = FileContent | Directory;

export class Directory {
  visible = new Map<string, Inode>();
  readonly durable = new Map<string, Inode>();
}

interface Entry {
  readonly parent: Directory;
  readonly name: string;
}

/** Entries that change together or not at all: two for a rename, else one. */
type Change = readonly (Entry & { readonly inode: Inode | undefined })[];

export function diskError(code: string, path: string): DiskError {
  return new DiskError(code, `${code}: ${JSON.stringify(path)}`);
}

/** The names on a disk. Like bytes, they are visible at once and durable only when synced. */
export class FileTree {
  readonly #root = new Directory();
  #unsynced: { readonly mark: number; readonly change: Change }[] = [];
  #changeCount = 0;

  /** Marks the changes made so far, which are all that a sync begun now need cover. */
  get mark(): number {
    return this.#changeCount;
  }

  find(path: string): Inode | undefined {
    return this.#walk(namesIn(path), path);
  }

  file(path: string): FileContent {
    const inode = this.find(path);
    if (inode instanceof FileContent) return inode;
    throw diskError(inode === undefined ? 'ENOENT' : 'EISDIR', path);
  }

  directory(path: string): Directory {
    return asDirectory(this.find(path), path);
  }

  list(path: string): string[] {
    return [...this.directory(path).visible.keys()].sort();
  }

  files(directory = this.#root): FileContent[] {
    return [...directory.visible.values()].flatMap((inode) =>
      inode instanceof Directory ? this.files(inode) : [inode],
    );
  }

  /** Those whose names would outlast a power cut. */
  durableFiles(directory = this.#root): FileContent[] {
    return [...directory.durable.values()].flatMap((inode) =>
      inode instanceof Directory ? this.durableFiles(inode) : [inode],
    );
  }

  makeFile(path: string): FileContent {
    if (this.find(path) === undefined) this.#change([{ ...this.#entry(path), inode: new FileContent() }]);
    return this.file(path);
  }

  makeDirectory(path: string): void {
    if (this.find(path) instanceof FileContent) throw diskError('EEXIST', path);
    let parent = this.#root;
    for (const name of namesIn(path)) {
      if (!parent.visible.has(name)) this.#change([{ parent, name, inode: new Directory() }]);
      parent = asDirectory(parent.visible.get(name), path);
    }
  }

  rename(from: string, to: string): void {
    const inode = this.find(from);
    const replaced = this.find(to);
    if (inode === undefined) throw diskError('ENOENT', from);
    if (inode === replaced) return;
    if (`${namesIn(to).join('/')}/`.startsWith(`${namesIn(from).join('/')}/`)) throw diskError('EINVAL', to);
    if (replaced instanceof FileContent && inode instanceof Directory) throw diskError('ENOTDIR', to);
    if (replaced instanceof Directory && inode instanceof FileContent) throw diskError('EISDIR', to);
    if (replaced instanceof Directory && replaced.visible.size > 0) throw diskError('ENOTEMPTY', to);
    this.#change([
      { ...this.#entry(from), inode: undefined },
      { ...this.#entry(to), inode },
    ]);
  }

  /** A tree goes entry by entry, so a crash can leave part of it: `proceed` is asked before each. */
  remove(path: string, proceed: () => boolean): void {
    if (this.find(path) === undefined) return;
    for (const entry of deepestFirst(this.#entry(path))) {
      if (!proceed()) return;
      this.#change([{ ...entry, inode: undefined }]);
    }
  }

  /** Commits the changes to a directory up to `mark`, and any earlier ones to the names that they touch. */
  sync(directory: Directory, mark: number): void {
    const needed = new Set<Change>();
    const touched = new EntrySet();
    for (const { change } of this.#unsynced.filter((made) => made.mark <= mark).reverse()) {
      if (change.some((entry) => entry.parent === directory || touched.has(entry))) {
        needed.add(change);
        touched.addAll(change);
      }
    }
    for (const { change } of this.#unsynced) if (needed.has(change)) apply(change, 'durable');
    this.#unsynced = this.#unsynced.filter(({ change }) => !needed.has(change));
  }

  /** Makes durable each name on the way to `path`. */
  syncPath(path: string): void {
    let inode: Inode | undefined = this.#root;
    for (const name of namesIn(path)) {
      const directory = asDirectory(inode, path);
      this.sync(directory, this.mark);
      inode = directory.visible.get(name);
    }
  }

  /** Changes to different names survive independently; those to one name survive in order. */
  losePower(loss: PowerLoss, random: SeededRandom): void {
    const lost = new EntrySet();
    const keptQuarters = loss === 'seeded' ? random.below(5) : 0;
    for (const { change } of this.#unsynced) {
      const kept = random.below(4) < keptQuarters && !change.some((entry) => lost.has(entry));
      if (kept) apply(change, 'durable');
      else lost.addAll(change);
    }
    this.#unsynced = [];
    forgetUnsyncedNames(this.#root);
    for (const file of this.files()) file.losePower(loss, random);
  }

  #change(change: Change): void {
    apply(change, 'visible');
    this.#unsynced.push({ mark: ++this.#changeCount, change });
  }

  #entry(path: string): Entry {
    const names = namesIn(path);
    const name = names.pop();
    if (name === undefined) throw diskError('EBUSY', path);
    return { parent: asDirectory(this.#walk(names, path), path), name };
  }

  #walk(names: readonly string[], path: string): Inode | undefined {
    let inode: Inode | undefined = this.#root;
    for (const name of names) {
      if (inode === undefined) return undefined;
      inode = asDirectory(inode, path).visible.get(name);
    }
    return inode;
  }
}

class EntrySet {
  readonly #names = new Map<Directory, Set<string>>();

  has({ parent, name }: Entry): boolean {
    return this.#names.get(parent)?.has(name) ?? false;
  }

  addAll(entries: readonly Entry[]): void {
    for (const { parent, name } of entries) {
      this.#names.set(parent, (this.#names.get(parent) ?? new Set<string>()).add(name));
    }
  }
}

/** The working directory is the root. */
function namesIn(path: string): string[] {
  const names: string[] = [];
  for (const name of path.split('/')) {
    if (3 * name.length > MAX_NAME_BYTES && Buffer.byteLength(name) > MAX_NAME_BYTES)
      throw diskError('ENAMETOOLONG', path);
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }
  return names;
}

function asDirectory(inode: Inode | undefined, path: string): Directory {
  if (inode instanceof Directory) return inode;
  throw diskError(inode === undefined ? 'ENOENT' : 'ENOTDIR', path);
}

function apply(change: Change, state: 'visible' | 'durable'): void {
  for (const { parent, name, inode } of change) {
    if (inode === undefined) parent[state].delete(name);
    else parent[state].set(name, inode);
  }
}

function deepestFirst(entry: Entry): Entry[] {
  const inode = entry.parent.visible.get(entry.name);
  if (!(inode instanceof Directory)) return [entry];
  return [...[...inode.visible.keys()].flatMap((name) => deepestFirst({ parent: inode, name })), entry];
}

function forgetUnsyncedNames(directory: Directory): void {
  directory.visible = new Map(directory.durable);
  for (const inode of directory.visible.values()) if (inode instanceof Directory) forgetUnsyncedNames(inode);
}
