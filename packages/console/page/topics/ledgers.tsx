import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Ledger, Place } from '../../src/contract.ts';
import { count, named, number, offsetRange, size, toTheSecond } from '../format.ts';
import { href, type Route, wholeNumber } from '../route.ts';
import { Icon } from '../ui/icon.tsx';
import { Card, Fact } from '../ui/layout.tsx';
import { Empty, Loaded, Status } from '../ui/status.tsx';
import { Pager, Scrolling, skipOf } from '../ui/table.tsx';
import { useCall } from '../use-call.ts';
import { writeSetOf } from './striping.ts';

const LEDGERS_SHOWN = 8;
const ENTRIES_SHOWN = 16;

export function Ledgers({ place, route }: { place: Place; route: Route }): VNode {
  const skip = skipOf(route);
  const answer = useCall('ledgers', { ...place, skip, limit: LEDGERS_SHOWN }, { isLive: true });
  const ledgers = answer.reply?.items ?? [];
  const chosen = ledgers.find(({ id }) => id === wholeNumber(route.query['ledger'])) ?? ledgers[0];
  return (
    <>
      <Card
        title="Chain of ledgers"
        about="Oldest first. Only the last is open for writes. It is sealed when it is full or old, or when the owner changes."
      >
        <Loaded answer={answer} what="the ledgers">
          {({ total }) => (
            <>
              {total === 0 && (
                <Empty title="No ledger yet">Produce a record, and the owner opens the first.</Empty>
              )}
              <ol class="chain">
                {ledgers.toReversed().map((ledger) => (
                  <li key={ledger.id}>
                    <a
                      href={href(route.path, { ...route.query, ledger: ledger.id })}
                      aria-current={ledger === chosen}
                    >
                      <Link {...ledger} />
                    </a>
                    <Icon name="arrow" />
                  </li>
                ))}
              </ol>
              <Pager label="ledgers, from the newest" total={total} skip={skip} limit={LEDGERS_SHOWN} />
            </>
          )}
        </Loaded>
      </Card>
      {chosen && <Striping key={chosen.id} ledger={chosen} />}
    </>
  );
}

function Link({ id, state, baseOffset, endOffset, entryCount, sizeBytes, isUnderReplicated }: Ledger): VNode {
  return (
    <>
      <span class="spread">
        <strong>Ledger {id}</strong>
        <span class={state === 'SEALED' ? 'tag' : 'tag is-strong'}>
          {state.toLowerCase().replace('_', ' ')}
        </span>
      </span>
      <span>Offsets: {offsetRange(baseOffset, endOffset)}</span>
      <span>
        {count(entryCount, 'entry', 'entries')}, {size(sizeBytes)}
      </span>
      {isUnderReplicated && <Status tone="warning">Lacks copies</Status>}
    </>
  );
}

function Striping({ ledger }: { ledger: Ledger }): VNode {
  const { ensembleSize, writeQuorum, ackQuorum, ensembles, entryCount } = ledger;
  const [chosenSkip, setSkip] = useState<number>();
  // Until a page is chosen, the view keeps up with the writes.
  const newest = Math.floor(Math.max(0, entryCount - 1) / ENTRIES_SHOWN) * ENTRIES_SHOWN;
  const skip = chosenSkip ?? (ledger.state === 'OPEN' ? newest : 0);
  const entries = Array.from({ length: ENTRIES_SHOWN }, (_, index) => skip + index).filter(
    (entry) => entry < entryCount || ledger.state === 'OPEN',
  );
  const bookieIds = [...new Set(ensembles.flatMap((ensemble) => ensemble.bookieIds))];
  return (
    <Card
      title={`Striping of ledger ${ledger.id}`}
      about={`Opened ${toTheSecond(ledger.openedAtMs)}. An entry is one batch of records, or a snapshot of the producers.`}
    >
      <dl class="figures">
        <Fact label="Ensemble" note="Bookies that share the ledger">
          {ensembleSize}
        </Fact>
        <Fact label="Write quorum" note="Of them get each entry, in turn">
          {writeQuorum}
        </Fact>
        <Fact label="Ack quorum" note="Must sync it before it counts">
          {ackQuorum}
        </Fact>
      </dl>
      <Scrolling label="The stripes">
        <table class="stripes" aria-label="Entries by bookies">
          <thead>
            <tr>
              <th scope="col">Entry</th>
              {entries.map((entry) => (
                <th scope="col">{entry}</th>
              ))}
              <th scope="col">Entries held</th>
            </tr>
          </thead>
          <tbody>
            {bookieIds.map((bookieId) => (
              <tr key={bookieId}>
                <th scope="row">Bookie {bookieId}</th>
                {entries.map((entry) => (
                  <td>
                    {writeSetOf(ledger, entry).includes(bookieId) && (
                      <Stripe isWritten={entry < entryCount} />
                    )}
                  </td>
                ))}
                <td>
                  <Held copy={ledger.copies.find((copy) => copy.bookieId === bookieId)} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scrolling>
      <Pager label="entries" total={entryCount} skip={skip} limit={ENTRIES_SHOWN} onMove={setSkip} />
      <div class="footnote">
        <p class="row">
          <span class="stripe" /> The entry belongs on this bookie. <span class="stripe is-planned" /> It
          will, once it is written.
        </p>
        {ensembles.slice(1).map(({ firstEntry, bookieIds: successors }) => (
          <p>
            A bookie was replaced: from entry {number(firstEntry)} on, the ensemble is{' '}
            {named('bookie', successors)}.
          </p>
        ))}
      </div>
    </Card>
  );
}

function Stripe({ isWritten }: { isWritten: boolean }): VNode {
  return (
    <span
      class={isWritten ? 'stripe' : 'stripe is-planned'}
      role="img"
      aria-label={isWritten ? 'Belongs here' : 'Will go here'}
    />
  );
}

function Held({ copy }: { copy: Ledger['copies'][number] | undefined }): VNode {
  if (copy?.heldEntries === undefined) return <Status tone="bad">No answer</Status>;
  const { heldEntries, expectedEntries } = copy;
  return (
    <Status
      tone={heldEntries < expectedEntries ? 'warning' : 'good'}
    >{`${number(heldEntries)} of ${number(expectedEntries)}`}</Status>
  );
}
