import { BookieMembership, ControllerChannel, type Handler, peerHandler } from '@lograft/broker';
import { randomUuid } from '@lograft/host';
import { Bookie, SelfRepair } from '@lograft/ledger';
import { type BookieReport, CompleteSuccession } from '@lograft/metadata';
import type { NodeParts } from './broker-role.ts';

/** Keeps a heartbeat small. The rest follow once these have been seen to. */
const MAX_REPORTED_LEDGERS = 1000;

/** The bookie's part of a node: its store, its repairs, and the order in which they start and stop. */
export class BookieRole {
  readonly handlers: readonly Handler[];
  private readonly membership: BookieMembership;
  private readonly successions: ControllerChannel;
  private repair: SelfRepair | undefined;
  private isClosed = false;

  static async open(parts: NodeParts): Promise<BookieRole> {
    const { host, config, cluster } = parts;
    return new BookieRole(parts, await Bookie.open(host, config.bookie, cluster.image.ledgers));
  }

  private constructor(
    private readonly parts: NodeParts,
    readonly store: Bookie,
  ) {
    const { host, config, cluster } = parts;
    this.handlers = store.services.map(peerHandler);
    this.membership = new BookieMembership(host, cluster, config);
    this.successions = new ControllerChannel(host, cluster, config.brokerSessionTimeoutMs);
  }

  /** Opens the store, registers it and gets it marked live. Says whether that came about before it was closed. */
  async join(): Promise<boolean> {
    const { host, config, cluster, directory, peerEndpoint } = this.parts;
    const clusterId = await this.membership.clusterId();
    if (clusterId === undefined) return false;
    await directory.joinCluster(clusterId);
    if (this.isClosed) return false;
    const storeId = await this.store.join(clusterId);
    const epoch = await this.membership.register({
      id: config.nodeId,
      incarnationId: randomUuid(host.random),
      storeId,
      rack: config.rack,
      endpoint: peerEndpoint,
    });
    if (epoch === undefined || this.isClosed) return false;
    // Only now is the image as new as any that an earlier run acted on.
    this.membership.checkStillRegistered();
    this.store.start();
    this.startRepair(storeId);
    this.membership.serve();
    this.membership.beat(epoch, () => this.report()).catch(host.fail);
    const isLive = (): boolean => cluster.image.ledgers.bookies.get(config.nodeId)?.isLive === true;
    return (await cluster.changed.until(isLive, Infinity)) && !this.isClosed;
  }

  onMetadataChange(): void {
    this.membership.checkStillRegistered();
  }

  handOver(): Promise<void> {
    return this.membership.leave();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.membership.close();
    this.successions.close();
    await Promise.all([this.repair?.close(), this.store.close()]);
  }

  private startRepair(storeId: string): void {
    const { host, config, cluster } = this.parts;
    const self = { bookieId: config.nodeId, storeId };
    this.repair = new SelfRepair(host, config, {
      ledgers: cluster.image.ledgers,
      self,
      store: this.store,
      completeSuccession: async ({ id: ledgerId, version }) => {
        const request = { successor: self, ledgerId, version };
        await this.successions.call(CompleteSuccession, request, config.brokerSessionTimeoutMs);
      },
    });
  }

  private report(): BookieReport {
    const { byId } = this.parts.cluster.image.ledgers;
    const { isReadOnly, freeBytes } = this.store.space;
    const stuckLedgerIds = [
      ...this.store.damagedLedgerIds.filter((id) => byId.get(id)?.sealed === null),
      ...((isReadOnly && this.repair?.incompleteLedgerIds) || []),
    ];
    return { isReadOnly, freeBytes, stuckLedgerIds: stuckLedgerIds.slice(0, MAX_REPORTED_LEDGERS) };
  }
}
