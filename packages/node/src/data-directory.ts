import { type DirectoryLock, DiskError, type Host, OperatorError, randomUuid } from '@lograft/host';
import { int32, int64, METADATA_TOPIC, type ReadStruct, Schema, string, uuid } from '@lograft/protocol';
import { DamagedFileError, readSealedFile, syncPath, writeSealedFile } from '@lograft/storage';

const IDENTITY_FILE = 'identity';
const IDENTITY_FORMAT = { magic: 'LGND', version: 1, isDoubled: true };
const identitySchema = new Schema({ nodeId: int32, directoryId: uuid, clusterId: string.nullable() });

const CLEAN_SHUTDOWN_FILE = 'clean-shutdown';
const CLEAN_SHUTDOWN_FORMAT = { magic: 'LGCS', version: 1 };
const cleanShutdownSchema = new Schema({ brokerEpoch: int64 });

/** Kafka's `metadata-quorum add-controller` reads a directory's id from here. */
const KAFKA_IDENTITY_FILE = 'meta.properties';

type Identity = ReadStruct<typeof identitySchema.fields>;
type DirectoryHost = Pick<Host, 'disk' | 'random' | 'logger'>;

/** A node's `log.dirs`: whose it is, that no other process has it, and how its last run ended. */
export class DataDirectory {
  private saving: Promise<void> | undefined;
  private publishing: Promise<void> | undefined;

  /** `canRejoin` says whether other nodes could give this one the cluster's metadata again. */
  static async open(
    host: DirectoryHost,
    path: string,
    nodeId: number,
    canRejoin = true,
  ): Promise<DataDirectory> {
    try {
      await host.disk.makeDirectory(path);
      const lock = await host.disk.lock(path);
      const identity = await loadIdentity(host, path, nodeId, canRejoin);
      // At every start, because a run that was killed may have left these names in the page cache alone.
      await syncPath(host.disk, path);
      const ignoresCase = (await host.disk.size(`${path}/${IDENTITY_FILE.toUpperCase()}`)) !== undefined;
      return new DataDirectory(host, path, lock, identity, ignoresCase);
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
      const fault =
        error.code === 'ELOCKED' ? 'is in use by another process' : `cannot be used: ${error.message}`;
      throw new OperatorError(`The data directory ${path} ${fault}.`);
    }
  }

  private constructor(
    private readonly host: DirectoryHost,
    private readonly path: string,
    private readonly lock: DirectoryLock,
    private identity: Identity,
    readonly ignoresCase: boolean,
  ) {}

  get id(): string {
    return this.identity.directoryId;
  }

  get raftPath(): string {
    return `${this.path}/${METADATA_TOPIC}`;
  }

  /** Ties the partitions' logs to one cluster, before any is touched: another's metadata would have them deleted. */
  async joinCluster(clusterId: string): Promise<void> {
    if (this.identity.clusterId === clusterId) return this.saving;
    if (this.identity.clusterId !== null) {
      throw new OperatorError(
        `The data directory ${this.path} belongs to cluster ${this.identity.clusterId}, not to ${clusterId}.`,
      );
    }
    this.identity = { ...this.identity, clusterId };
    await (this.saving = saveIdentity(this.host, this.path, this.identity));
  }

  /** For Kafka's tool alone, so it is never read and never synced. It names no cluster, so Kafka would not start on it. */
  publishId(): Promise<void> {
    return (this.publishing ??= this.writeKafkaIdentity());
  }

  /** Keeps damaged Raft files for inspection, and takes a new id, since this node no longer knows what it promised. */
  async setRaftAside(): Promise<void> {
    const { disk, random } = this.host;
    await disk.remove(`${this.raftPath}.damaged`);
    // A crash between these steps finds the same damage again, whereas the other order could keep the old id.
    this.identity = { ...this.identity, directoryId: randomUuid(random) };
    await saveIdentity(this.host, this.path, this.identity);
    await disk.rename(this.raftPath, `${this.raftPath}.damaged`);
    await disk.syncDirectory(this.path);
  }

  /** The broker epoch of a run that ended with everything synced, or -1. */
  async readCleanShutdown(): Promise<number> {
    try {
      const body = await readSealedFile(
        this.host.disk,
        `${this.path}/${CLEAN_SHUTDOWN_FILE}`,
        CLEAN_SHUTDOWN_FORMAT,
      );
      return body === undefined ? -1 : cleanShutdownSchema.decode(body).brokerEpoch;
    } catch (error) {
      if (error instanceof DamagedFileError) return -1;
      throw error;
    }
  }

  /** The marker vouches for one broker epoch only, so the next registration voids it without its being removed. */
  writeCleanShutdown(brokerEpoch: number): Promise<void> {
    const body = cleanShutdownSchema.encode({ brokerEpoch });
    return writeSealedFile(
      this.host.disk,
      `${this.path}/${CLEAN_SHUTDOWN_FILE}`,
      CLEAN_SHUTDOWN_FORMAT,
      body,
    );
  }

  async close(): Promise<void> {
    await Promise.all([this.saving, this.publishing]);
    await this.lock.release();
  }

  private async writeKafkaIdentity(): Promise<void> {
    try {
      const file = await this.host.disk.open(`${this.path}/${KAFKA_IDENTITY_FILE}`, 'write');
      const text = Buffer.from(`version=0\ndirectory.id=${this.id}\n`);
      await file.write([text], 0).finally(() => file.close());
    } catch (error) {
      if (!(error instanceof DiskError)) throw error;
      this.host.logger.warn(
        {},
        `Could not write ${KAFKA_IDENTITY_FILE}, which only Kafka's add-controller needs: ${error.message}`,
      );
    }
  }
}

async function loadIdentity(
  host: DirectoryHost,
  path: string,
  nodeId: number,
  canRejoin: boolean,
): Promise<Identity> {
  const { disk, random } = host;
  const refuse = (fault: string): OperatorError => new OperatorError(`The data directory ${path} ${fault}.`);
  const names = await disk.list(path);
  const body = await readSealedFile(disk, `${path}/${IDENTITY_FILE}`, IDENTITY_FORMAT);
  const stored = body && identitySchema.decode(body);
  if (stored === undefined) {
    if (names.includes(KAFKA_IDENTITY_FILE) && !names.includes(METADATA_TOPIC))
      throw refuse("is Apache Kafka's, which Lograft does not take over");
    const leftover = names.find((name) => name === METADATA_TOPIC || /-\d+$/.test(name));
    if (leftover !== undefined)
      throw refuse(`holds ${JSON.stringify(leftover)}, but no ${IDENTITY_FILE} file to say whose that is`);
  } else if (stored.nodeId !== nodeId) {
    throw refuse(`belongs to node ${stored.nodeId}, not to node ${nodeId}`);
  }

  // Without its Raft files a node has forgotten its votes, and must not be taken for the voter that it was.
  const hasRaftFiles =
    names.includes(METADATA_TOPIC) && (await disk.list(`${path}/${METADATA_TOPIC}`)).length > 0;
  if (stored !== undefined && (hasRaftFiles || stored.clusterId === null)) return stored;
  if (stored !== undefined && !canRejoin)
    throw refuse(`has lost ${METADATA_TOPIC}, which takes three voters to rebuild`);
  const identity = { nodeId, directoryId: randomUuid(random), clusterId: stored?.clusterId ?? null };
  await saveIdentity(host, path, identity);
  return identity;
}

function saveIdentity({ disk }: DirectoryHost, path: string, identity: Identity): Promise<void> {
  return writeSealedFile(disk, `${path}/${IDENTITY_FILE}`, IDENTITY_FORMAT, identitySchema.encode(identity));
}
