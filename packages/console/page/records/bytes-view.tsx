import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { ShownBytes } from '../../src/contract.ts';
import { size } from '../format.ts';
import { Button } from '../ui/form.tsx';
import { Pager } from '../ui/table.tsx';
import { HEX_ROW_BYTES, hexDump, partsOf, rawOf, toHex } from './bytes.ts';
import { indentJson } from './json.ts';

const PREVIEW_LENGTH = 200;
/** A large value is shown a part at a time. */
const PART_LENGTH = 16_384;
const PART_BYTES = 256 * HEX_ROW_BYTES;

type Form = 'JSON' | 'Text' | 'Hex';

/** The start of the bytes, on one line. */
export function Preview({ bytes }: { bytes: ShownBytes | null }): VNode {
  if (bytes === null || bytes.sizeBytes === 0)
    return <i class="muted">{bytes === null ? 'null' : 'empty'}</i>;
  const data = bytes.data.slice(0, PREVIEW_LENGTH);
  const rest = bytes.isCut || data !== bytes.data ? '…' : '';
  if (bytes.encoding === 'utf8') return <bdi class="mono">{data + rest}</bdi>;
  return (
    <>
      <span class="tag">hex</span> <span class="mono">{toHex(rawOf({ ...bytes, data })) + rest}</span>
    </>
  );
}

interface BytesViewProps {
  title: string;
  bytes: ShownBytes | null;
  /** What null means here. */
  whenNull: string;
  fileName: string;
}

export function BytesView({ title, bytes, whenNull, fileName }: BytesViewProps): VNode {
  if (bytes !== null && bytes.sizeBytes > 0)
    return <Content title={title} bytes={bytes} fileName={fileName} />;
  return (
    <section>
      <h3>{title}</h3>
      <p class="muted">{bytes === null ? whenNull : 'Empty: 0 bytes.'}</p>
    </section>
  );
}

function Content({ title, bytes, fileName }: { title: string; bytes: ShownBytes; fileName: string }): VNode {
  const isText = bytes.encoding === 'utf8';
  const raw = useMemo(() => rawOf(bytes), [bytes]);
  const json = useMemo(() => (isText ? indentJson(bytes.data) : undefined), [bytes]);
  const forms: Form[] = json !== undefined ? ['JSON', 'Text', 'Hex'] : isText ? ['Text', 'Hex'] : ['Hex'];
  const [{ form, part }, show] = useState({ form: forms[0], part: 0 });
  const parts = useMemo(
    () => (form === 'Hex' ? [] : partsOf((form === 'JSON' && json) || bytes.data, PART_LENGTH)),
    [bytes, form],
  );
  const text = parts[part] ?? hexDump(raw, part * PART_BYTES, (part + 1) * PART_BYTES);
  return (
    <section>
      <div class="spread">
        <h3>
          {title} <span class="muted">{size(bytes.sizeBytes)}</span>
        </h3>
        <div class="row">
          <div class="choices" role="group" aria-label={`Form of the ${title}`}>
            {forms.map((each) => (
              <button
                type="button"
                aria-pressed={each === form}
                onClick={() => show({ form: each, part: 0 })}
              >
                {each}
              </button>
            ))}
          </div>
          <Button look="small" label={`Save the ${title}`} onClick={() => save(new Blob([raw]), fileName)}>
            Save
          </Button>
        </div>
      </div>
      <pre class={form === 'Hex' ? 'hex' : undefined} role="group" aria-label={title} tabIndex={0}>
        {form === 'JSON' ? highlighted(text) : text}
      </pre>
      <Pager
        label="parts"
        total={parts.length || Math.ceil(raw.length / PART_BYTES)}
        skip={part}
        limit={1}
        onMove={(to) => show({ form, part: to })}
      />
      {bytes.isCut && (
        <p class="hint">Only the first {size(raw.length)} are here. Read the rest with lograft consume.</p>
      )}
    </section>
  );
}

/** Indented JSON has at most one name and one value to a line. A line that a part's edge has cut stays plain. */
function highlighted(json: string): ComponentChildren {
  return json.split(/(?<=\n)/).map((line) => {
    const [, indent, name, text, literal, rest] =
      /^( +)("(?:[^"\\]|\\.)*": )?(?:("(?:[^"\\]|\\.)*")|([\w.+-]+))?([[\]{},\n]*)$/.exec(line) ?? [];
    if (indent === undefined) return line;
    return [
      indent,
      name && <span class="json-name">{name}</span>,
      text && <span class="json-text">{text}</span>,
      literal && <span class="json-literal">{literal}</span>,
      rest,
    ];
  });
}

function save(content: Blob, download: string): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement('a'), { href, download }).click();
  URL.revokeObjectURL(href);
}
