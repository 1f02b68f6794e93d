import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Session } from '../src/contract.ts';
import { call } from './api.ts';
import { Button, Field, Form, useFields } from './ui/form.tsx';
import { Heading } from './ui/layout.tsx';
import { Notice } from './ui/status.tsx';
import { refresh, useAction } from './use-call.ts';

/** Stands in for every view, and leaves the address alone, so that a link leads to its view after the sign-in. */
export function Gate({ session }: { session: Session }): VNode {
  return (
    <div class="card stack">
      <img src="icon.svg" alt="" />
      {session.access === 'closed' ? (
        <Heading title="This console is closed" about={session.reason} />
      ) : (
        <SignIn />
      )}
    </div>
  );
}

function SignIn(): VNode {
  const [login, bind] = useFields({ name: '', password: '' });
  const { run, isBusy, error } = useAction();
  useEffect(() => document.querySelector('input')?.focus(), []);
  return (
    <Form look="stack" onSubmit={() => run(() => call('signIn', login).then(refresh))}>
      <Heading
        title="Sign in to Lograft"
        about="Use your Kafka user. You can see and do what its ACLs allow."
      />
      <Field label="User" autocomplete="username" required {...bind('name')} />
      <Field
        label="Password"
        type="password"
        autocomplete="current-password"
        required
        {...bind('password')}
      />
      {error !== undefined && <Notice tone="bad">{error}</Notice>}
      <Button look="primary" isOff={isBusy}>
        Sign in
      </Button>
    </Form>
  );
}
