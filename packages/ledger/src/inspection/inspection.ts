import type { LedgerImage } from '@lograft/metadata';
import type { RequestInput, ResponseOf } from '@lograft/protocol';
import { InspectBookie, MAX_INSPECTED_RANGES, Status } from '../bookie-apis.ts';
import { BookieLink, type LinkHost } from '../client/bookie-link.ts';

/** People ask when a bookie is in trouble, and should not have to wait for that bookie. */
const PATIENCE_MS = 1500;

export type EntryRange = RequestInput<typeof InspectBookie>['ledgers'][number];
export type BookieReport = ResponseOf<typeof InspectBookie>;

/** The questions that one request of an operator's puts to bookies. A bookie that fails to answer is not asked again. */
export class Inspection {
  private readonly links = new Map<number, BookieLink>();

  private constructor(
    readonly host: LinkHost,
    private readonly nodeId: number,
    private readonly ledgers: LedgerImage,
  ) {}

  static async run<Result>(
    host: LinkHost,
    nodeId: number,
    ledgers: LedgerImage,
    work: (inspection: Inspection) => Promise<Result>,
  ): Promise<Result> {
    const inspection = new Inspection(host, nodeId, ledgers);
    try {
      return await work(inspection);
    } finally {
      for (const link of inspection.links.values()) link.close();
    }
  }

  /** Undefined unless one store has answered about every range. */
  async ask(bookieId: number, ranges: readonly EntryRange[]): Promise<BookieReport | undefined> {
    const link = this.link(bookieId);
    let report: BookieReport | undefined;
    for (let first = 0; report === undefined || first < ranges.length; first += MAX_INSPECTED_RANGES) {
      const part = await link?.request(InspectBookie, {
        ledgers: ranges.slice(first, first + MAX_INSPECTED_RANGES),
      });
      if (part?.status !== Status.OK || (report !== undefined && part.storeId !== report.storeId)) {
        link?.close();
        return undefined;
      }
      report = { ...part, ledgers: [...(report?.ledgers ?? []), ...part.ledgers] };
    }
    return report;
  }

  private link(bookieId: number): BookieLink | undefined {
    const bookie = this.ledgers.bookies.get(bookieId);
    if (bookie?.isLive !== true) return undefined;
    const link =
      this.links.get(bookieId) ??
      new BookieLink(this.host, bookie.endpoint, { nodeId: this.nodeId, timeoutMs: PATIENCE_MS });
    this.links.set(bookieId, link);
    return link;
  }
}
