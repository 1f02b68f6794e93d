// How an owner changes its partition's chain of ledgers.
import {
  type AlterChains,
  faultInQuorums,
  type Fragment,
  type Image,
  isSameMember,
  type LedgerImage,
  type LedgerState,
  type LedgerSummary,
  type Member,
  type MetadataRecord,
  type PartitionState,
  withFragment,
} from '@lograft/metadata';
import { refusal, type RequestOf } from '@lograft/protocol';
import { decided, type Decision } from '../decision.ts';

type Request = RequestOf<typeof AlterChains>;
type Proposal = Request['proposals'][number];

/** The partition epoch is the compare-and-set: it moves even if no part is granted, so that a late copy does nothing. */
export function alterChains(image: Image, { brokerId, proposals }: Request, wallMs: number): Decision {
  const records: MetadataRecord[] = [];
  const answered = new Set<PartitionState>();
  let nextId = image.ledgers.nextId;
  for (const { topicId, index, partitionEpoch, fragment, seal, open, trim, renew } of proposals) {
    const current = image.partition(topicId, index);
    if (current === undefined || partitionEpoch < current.partitionEpoch) continue;
    if (partitionEpoch > current.partitionEpoch)
      return refusal('NOT_CONTROLLER', 'A newer controller exists.');
    if (!image.topics.get(topicId)?.isLedger || current.leader !== brokerId || answered.has(current))
      continue;
    answered.add(current);

    const draft = new ChainDraft(image.ledgers, current, records);
    if (fragment) draft.replaceBookies(fragment);
    if (seal) draft.seal(seal);
    if (open && draft.open(open, nextId, wallMs)) nextId += 1;
    if (trim) draft.trim(trim);
    const leaderEpoch = current.leaderEpoch + (renew ? 1 : 0);
    records.push({
      kind: 'partition',
      value: { ...current, leaderEpoch, partitionEpoch: partitionEpoch + 1 },
    });
  }
  return decided(records);
}

/** One chain as the parts of a proposal change it in turn. A part that is refused adds no record. */
class ChainDraft {
  private readonly startOffset: number;
  private readonly chain: LedgerState[];

  constructor(
    private readonly ledgers: LedgerImage,
    private readonly partition: PartitionState,
    private readonly records: MetadataRecord[],
  ) {
    const chain = ledgers.chain(partition.topicId, partition.index);
    this.startOffset = chain.startOffset;
    this.chain = [...chain.ledgers];
  }

  replaceBookies(fragment: Fragment): void {
    const tail = this.openTail();
    // A recoverer's changes wait for its seal, or the next recoverer would ask bookies that never had the entries.
    if (tail?.leaderEpoch !== this.partition.leaderEpoch) return;
    const fragments = this.extend(tail, [fragment]);
    if (fragments !== undefined) this.replaceTail({ ...tail, fragments });
  }

  seal({ summary, fragments: proposed }: NonNullable<Proposal['seal']>): void {
    const tail = this.openTail();
    if (tail === undefined || !canEnd(tail, summary)) return;
    if (summary.entryCount === 0) {
      this.chain.pop();
      this.records.push({ kind: 'removeLedger', value: { id: tail.id } });
      return;
    }
    // Those before the last are settled, and one with no entry would only tie bookies to the ledger.
    const hasEntries = ({ firstEntry }: Fragment): boolean => firstEntry < summary.entryCount;
    const changes = proposed.filter((each) => each.firstEntry >= lastFirstEntry(tail) && hasEntries(each));
    const fragments = this.extend(tail, changes)?.filter(hasEntries);
    if (fragments !== undefined)
      this.replaceTail({ ...tail, fragments, sealed: summary, isSealWanted: false });
  }

  open({ ensemble, ...quorums }: NonNullable<Proposal['open']>, id: number, wallMs: number): boolean {
    if (this.openTail() !== undefined || faultInQuorums(quorums) !== undefined) return false;
    if (!this.isSound(ensemble, quorums.ensembleSize, [])) return false;
    const { topicId, index, leaderEpoch } = this.partition;
    const value = {
      id,
      version: 0,
      topicId,
      index,
      leaderEpoch,
      ...quorums,
      baseOffset: Math.max(this.startOffset, this.chain.at(-1)?.sealed?.endOffset ?? 0),
      openedWallMs: wallMs,
      fragments: [{ firstEntry: 0, ensemble }],
      sealed: null,
      isSealWanted: false,
      successions: [],
    };
    this.chain.push(value);
    this.records.push({ kind: 'ledger', value });
    return true;
  }

  trim({ startOffset: wanted, firstKeptId }: NonNullable<Proposal['trim']>): void {
    const { topicId, index } = this.partition;
    const startOffset = Math.max(wanted, this.startOffset);
    if (startOffset > this.startOffset)
      this.records.push({ kind: 'chainStart', value: { topicId, index, startOffset } });
    for (const { id, sealed } of this.chain) {
      if (id >= firstKeptId || sealed === null || sealed.endOffset > startOffset) break;
      this.records.push({ kind: 'removeLedger', value: { id } });
    }
  }

  private openTail(): LedgerState | undefined {
    const tail = this.chain.at(-1);
    return tail?.sealed === null ? tail : undefined;
  }

  private replaceTail(changed: LedgerState): void {
    const value = { ...changed, version: changed.version + 1 };
    this.chain.splice(-1, 1, value);
    this.records.push({ kind: 'ledger', value });
  }

  private extend(tail: LedgerState, changes: readonly Fragment[]): Fragment[] | undefined {
    const incumbents = tail.fragments.at(-1)?.ensemble ?? [];
    let { fragments } = tail;
    for (const next of changes) {
      if (next.firstEntry < lastFirstEntry({ fragments })) return undefined;
      if (!this.isSound(next.ensemble, tail.ensembleSize, incumbents)) return undefined;
      fragments = withFragment(fragments, next);
    }
    return fragments;
  }

  /** A bookie that is down or full may join, and gets its entries later. One that is wiped or leaving may only stay. */
  private isSound(ensemble: readonly Member[], size: number, incumbents: readonly Member[]): boolean {
    const mayBeIn = (member: Member): boolean =>
      this.ledgers.bookieOf(member)?.isDecommissioned === false ||
      incumbents.some((incumbent) => isSameMember(incumbent, member));
    const bookieCount = new Set(ensemble.map(({ bookieId }) => bookieId)).size;
    return ensemble.length === size && bookieCount === size && ensemble.every(mayBeIn);
  }
}

function lastFirstEntry({ fragments }: Pick<LedgerState, 'fragments'>): number {
  return fragments.at(-1)?.firstEntry ?? 0;
}

/** Every entry before the last fragment was confirmed, so the ledger cannot end among them. */
function canEnd(
  ledger: LedgerState,
  { entryCount, endOffset, sizeBytes, snapshotEntry }: LedgerSummary,
): boolean {
  if (entryCount < lastFirstEntry(ledger)) return false;
  if (entryCount === 0) return true;
  return endOffset >= ledger.baseOffset && sizeBytes >= 0 && snapshotEntry >= 0 && snapshotEntry < entryCount;
}
