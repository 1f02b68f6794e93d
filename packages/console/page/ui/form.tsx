import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useState } from 'preact/hooks';
import { amendQuery } from '../navigation.ts';
import { Icon, type IconName } from './icon.tsx';

interface ButtonProps {
  look?: 'primary' | 'danger' | 'small' | 'quiet';
  icon?: IconName;
  /** For a screen reader, where the words on it are not enough. */
  label?: string;
  /** Unlike a disabled button, it keeps the focus. */
  isOff?: boolean;
  /** Without it, the button submits its form. */
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button({ look, icon, label, isOff = false, onClick, children }: ButtonProps): VNode {
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={look}
      aria-label={label}
      aria-disabled={isOff}
      onClick={(event) => (isOff ? event.preventDefault() : onClick?.())}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function Form({
  look,
  onSubmit,
  children,
}: {
  look: string;
  onSubmit: () => void;
  children: ComponentChildren;
}): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form class={look} onSubmit={submit}>
      {children}
    </form>
  );
}

interface Binding {
  value: string;
  onInput: (value: string) => void;
}

/** A form's values, and for each name the props that tie a field to it. A new `version` starts it afresh. */
export function useFields<Name extends string>(
  initial: Record<Name, string>,
  version?: string,
): [values: Record<Name, string>, bind: (name: Name) => Binding] {
  const [values, setValues] = useState(initial);
  useLayoutEffect(() => setValues(initial), [version]);
  return [
    values,
    (name) => ({ value: values[name], onInput: (value) => setValues((old) => ({ ...old, [name]: value })) }),
  ];
}

interface FieldProps extends Binding {
  label: string;
  hint?: string | undefined;
  /** Makes it a choice: each value with its words. */
  options?: Record<string, string>;
  /** Makes it a text area. */
  rows?: number;
  type?: 'number' | 'password' | 'datetime-local';
  min?: number | undefined;
  max?: number;
  required?: boolean;
  placeholder?: string;
  autocomplete?: string;
}

export function Field({ label, hint, options, rows, value, onInput, ...attributes }: FieldProps): VNode {
  const id = useId();
  const common = {
    id,
    value,
    'aria-describedby': hint && `${id}-hint`,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onInput(currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...common}>
          {Object.entries(options).map(([option, words]) => (
            <option value={option}>{words}</option>
          ))}
        </select>
      ) : rows ? (
        <textarea {...common} rows={rows} spellcheck={false} placeholder={attributes.placeholder} />
      ) : (
        <input {...common} autocomplete="off" spellcheck={false} step={1} {...(attributes as object)} />
      )}
      {hint && (
        <p id={`${id}-hint`} class="hint">
          {hint}
        </p>
      )}
    </div>
  );
}

/** A filter that lives in the address. A new one starts from the first page. */
export function NameFilter({ label, initial }: { label: string; initial: string | undefined }): VNode {
  return (
    <span class="filter">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        defaultValue={initial}
        onInput={({ currentTarget }) =>
          amendQuery({ name: currentTarget.value || undefined, skip: undefined })
        }
      />
    </span>
  );
}

export function Switch({ label, name, isOn }: { label: string; name: string; isOn: boolean }): VNode {
  return (
    <label class="switch">
      <input
        type="checkbox"
        checked={isOn}
        onChange={({ currentTarget }) =>
          amendQuery({ [name]: currentTarget.checked ? 'yes' : undefined, skip: undefined })
        }
      />
      {label}
    </label>
  );
}

/** Reads lines of `name=value`. The value may hold further `=`. */
export function pairsIn(text: string, what: string): [name: string, value: string][] {
  return text
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => {
      const at = line.indexOf('=');
      if (at < 0) throw new Error(`Write each ${what} as name=value. "${line}" has no =.`);
      return [line.slice(0, at).trim(), line.slice(at + 1)];
    });
}

export function numberIn(text: string): number | undefined {
  return text === '' ? undefined : Number(text);
}
