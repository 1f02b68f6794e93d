import type { VNode } from 'preact';
import { asCallError, call } from './api.ts';
import { count } from './format.ts';
import { href } from './route.ts';
import { useShared } from './shared.ts';
import { switchTheme } from './theme.ts';
import { Button } from './ui/form.tsx';
import { Icon } from './ui/icon.tsx';
import { Links } from './ui/layout.tsx';
import { Status } from './ui/status.tsx';
import { refresh } from './use-call.ts';

const SECTIONS: [label: string, path: string[]][] = [
  ['Cluster', []],
  ['Topics', ['topics']],
  ['Groups', ['groups']],
  ['Transactions', ['transactions']],
];

export function TopBar({ section, onSkip }: { section: string | undefined; onSkip: () => void }): VNode {
  const { session, announce } = useShared();
  const signOut = (): void => {
    call('signOut', {}).then(refresh, (error: unknown) => announce(asCallError(error).message));
  };
  return (
    <header class="top-bar">
      <button type="button" class="skip" onClick={onSkip}>
        Skip to the content
      </button>
      <a class="brand" href={href([])}>
        <img src="icon.svg" alt="" />
        Lograft
      </a>
      <Links
        label="Sections"
        look="sections"
        links={SECTIONS.map(([label, path]) => ({ label, link: href(path), isCurrent: path[0] === section }))}
      />
      <div class="row">
        <Health />
        {session.isReadOnly && (
          <span class="status idle">
            <Icon name="lock" />
            Read-only
          </span>
        )}
        {session.access === 'signed-in' && <bdi class="user">{session.user}</bdi>}
        {session.canSignOut && (
          <Button look="small" onClick={signOut}>
            Sign out
          </Button>
        )}
        <Button look="quiet" icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      </div>
    </header>
  );
}

function Health(): VNode | null {
  const { reply, error } = useShared().cluster;
  const problems = reply?.problems;
  if (error !== undefined || problems === undefined) return null;
  const [worst] = problems;
  return (
    <a class="plain" href={href([])}>
      {worst === undefined ? (
        <Status tone="good">Healthy</Status>
      ) : (
        <Status tone={worst.severity === 'critical' ? 'bad' : 'warning'}>
          {count(problems.length, 'problem')}
        </Status>
      )}
    </a>
  );
}
