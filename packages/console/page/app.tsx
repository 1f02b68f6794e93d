import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Session } from '../src/contract.ts';
import { clusterChanges } from './changes.ts';
import { addSample, type Sample } from './cluster/traffic.ts';
import { useRoute } from './navigation.ts';
import { SharedContext } from './shared.ts';
import { Gate } from './sign-in.tsx';
import { TopBar } from './top-bar.tsx';
import { useChanges } from './ui/change-log.tsx';
import { Icon } from './ui/icon.tsx';
import { Loaded } from './ui/status.tsx';
import { useCall } from './use-call.ts';
import { View } from './view.tsx';

/** A node that is frozen or cut off refuses nothing, so silence has to count. */
const SILENCE_MS = 5000;
const ANNOUNCEMENT_MS = 6000;

/** Polls the session, and so learns both that the node is gone and that a sign-in has ended. */
export function App(): VNode {
  const answer = useCall('session', {}, { isLive: true, timeoutMs: SILENCE_MS });
  const { reply: session, error } = answer;
  return (
    <>
      <div class="banner" role="alert">
        {error?.isPassing && (
          <p>
            <Icon name="warning" />
            <span>
              <strong>The node that serves this page is not answering.</strong> Reconnecting… What you see is
              out of date. If the node stays down, open the console of another.
            </span>
          </p>
        )}
      </div>
      {session?.access === 'open' || session?.access === 'signed-in' ? (
        <Console key={session.user} session={session} />
      ) : (
        <main class="gate">
          <Loaded answer={answer} what="the console">
            {(reply) => <Gate session={reply} />}
          </Loaded>
        </main>
      )}
    </>
  );
}

function Console({ session }: { session: Session }): VNode {
  const route = useRoute();
  const cluster = useCall('cluster', {}, { isLive: true });
  const changes = useChanges(cluster.reply, clusterChanges);

  const [traffic, setTraffic] = useState<Sample[]>([]);
  useEffect(() => {
    const nodes = cluster.reply?.nodes;
    if (nodes !== undefined) setTraffic((samples) => addSample(samples, nodes, Date.now()));
  }, [cluster.reply]);

  const [announcement, setAnnouncement] = useState<{ message: string }>();
  useEffect(() => {
    const timer = setTimeout(() => setAnnouncement(undefined), ANNOUNCEMENT_MS);
    return () => clearTimeout(timer);
  }, [announcement]);
  const announce = (message: string): void => setAnnouncement({ message });

  useFocusOnArrival(JSON.stringify(route.path));
  return (
    <SharedContext.Provider value={{ session, cluster, clusterChanges: changes, traffic, announce }}>
      <TopBar section={route.path[0]} onSkip={focusHeading} />
      <main class="stack">
        <View key={JSON.stringify(route.path.slice(0, 2))} route={route} />
      </main>
      <div class="announcement" role="status">
        {announcement && <p>{announcement.message}</p>}
      </div>
    </SharedContext.Provider>
  );
}

/** As after a page load, a new view is read from its heading. A move between tabs keeps its place. */
function useFocusOnArrival(place: string): void {
  const last = useRef(place);
  useEffect(() => {
    if (last.current !== place && !document.activeElement?.closest('.tabs')) {
      focusHeading();
      scrollTo(0, 0);
    }
    last.current = place;
  }, [place]);
}

function focusHeading(): void {
  document.querySelector('h1')?.focus();
}
