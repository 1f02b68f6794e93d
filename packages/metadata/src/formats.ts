// One number stands for all that a cluster may write, to its disks and between its nodes. Each node announces the
// numbers that its release knows, and the controller raises the cluster's only to one that all of them do.
import { NewerFormatError } from '@lograft/host';
import { int16, int32, type ReadStruct, string, struct } from '@lograft/protocol';

export const nodeReleaseFields = {
  nodeId: int32,
  release: struct({ name: string, minFormat: int16, maxFormat: int16 }),
};

/** A release of Lograft, and the format versions that it can read and write. */
export type Release = Readonly<ReadStruct<typeof nodeReleaseFields>['release']>;

export const THIS_RELEASE: Release = { name: '0.1.0', minFormat: 1, maxFormat: 1 };

/** That of a cluster whose metadata names none. */
const FIRST_FORMAT = 1;

type FormatRecord =
  | { readonly kind: 'formatVersion'; readonly value: { readonly version: number } }
  | { readonly kind: 'nodeRelease'; readonly value: { readonly nodeId: number; readonly release: Release } };

export class FormatImage {
  private readonly releasesByNode = new Map<number, Release>();
  private current = FIRST_FORMAT;

  /** `own` is the release that this node runs. */
  constructor(readonly own: Release) {}

  /** Whatever needs a later version than the first asks this before it is written or sent. It never falls. */
  get version(): number {
    return this.current;
  }

  /** What each node ran when it last started, by node id. */
  get releases(): ReadonlyMap<number, Release> {
    return this.releasesByNode;
  }

  /** Stops a node that has come upon a cluster newer than it knows. */
  check(version: number): void {
    const { minFormat, maxFormat } = this.own;
    if (version <= maxFormat) return;
    const known = minFormat === maxFormat ? `version ${maxFormat}` : `versions ${minFormat} to ${maxFormat}`;
    throw new NewerFormatError('The cluster', `format version ${version}`, known);
  }

  reset(): void {
    this.releasesByNode.clear();
    this.current = FIRST_FORMAT;
  }

  replay({ kind, value }: FormatRecord): void {
    if (kind === 'formatVersion') this.current = value.version;
    else this.releasesByNode.set(value.nodeId, value.release);
  }

  *records(): Generator<FormatRecord> {
    yield { kind: 'formatVersion', value: { version: this.current } };
    for (const [nodeId, release] of this.releasesByNode)
      yield { kind: 'nodeRelease', value: { nodeId, release } };
  }
}
