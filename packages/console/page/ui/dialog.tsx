import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useShared } from '../shared.ts';
import { useAction } from '../use-call.ts';
import { Button, Form } from './form.tsx';
import type { IconName } from './icon.tsx';
import { Notice } from './status.tsx';

export interface Closable {
  onClose: () => void;
}

interface DialogProps extends Closable {
  title: string;
  look?: 'drawer';
  children: ComponentChildren;
}

/** Open for as long as it is drawn. The browser keeps the focus inside it, and closes it on Escape. */
export function Dialog({ title, look, onClose, children }: DialogProps): VNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    element?.querySelector<HTMLElement>('input, select')?.focus();
    return () => {
      // The opener can take the focus only once the dialog is gone.
      if (opener instanceof HTMLElement) queueMicrotask(() => opener.focus());
    };
  }, []);
  return (
    <dialog ref={dialog} class={look} aria-labelledby={id} onClose={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <Button look="quiet" icon="cross" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

interface FormDialogProps extends Closable {
  title: string;
  submit: string;
  isDangerous?: boolean;
  isOff?: boolean;
  /** What it throws is shown. What it returns is announced, and closes the dialog. */
  onSubmit: () => Promise<string | undefined>;
  children: ComponentChildren;
}

export function FormDialog({
  title,
  submit,
  isDangerous,
  isOff,
  onSubmit,
  onClose,
  children,
}: FormDialogProps): VNode {
  const { announce } = useShared();
  const { run, isBusy, error } = useAction();
  async function work(): Promise<void> {
    const outcome = await onSubmit();
    if (outcome === undefined) return;
    announce(outcome);
    onClose();
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <Form look="stack" onSubmit={() => run(work)}>
        {children}
        {error !== undefined && <Notice tone="bad">{error}</Notice>}
        <footer>
          <Button onClick={onClose}>Cancel</Button>
          <Button look={isDangerous ? 'danger' : 'primary'} isOff={isBusy || isOff}>
            {isBusy ? 'Working…' : submit}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}

interface ChangeButtonProps {
  look?: 'primary' | 'danger' | 'small';
  icon?: IconName;
  label?: string;
  dialog: (onClose: () => void) => VNode;
  children: ComponentChildren;
}

/** Opens a dialog that changes something, so a read-only console has none. */
export function ChangeButton({ dialog, ...button }: ChangeButtonProps): VNode | null {
  const [isOpen, setOpen] = useState(false);
  if (useShared().session.isReadOnly) return null;
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}
