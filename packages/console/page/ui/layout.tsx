import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId } from 'preact/hooks';

interface HeadingProps {
  title: string;
  /** The list that the view is an item of. */
  parent?: { label: string; link: string };
  about?: ComponentChildren;
  /** Its actions. */
  children?: ComponentChildren;
}

export function Heading({ title, parent, about, children }: HeadingProps): VNode {
  useEffect(() => {
    document.title = `${title} · Lograft`;
  }, [title]);
  return (
    <div class="heading">
      <div>
        <div class="title">
          {parent && <a href={parent.link}>{parent.label}</a>}
          <h1 tabIndex={-1}>{title}</h1>
        </div>
        <p class="muted">{about}</p>
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

interface CardProps {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Card({ title, about, actions, children }: CardProps): VNode {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <div>
          <h2 id={id}>{title}</h2>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

export function Fact({
  label,
  note,
  children,
}: {
  label: string;
  note?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
      {note && <dd class="note">{note}</dd>}
    </div>
  );
}

interface LinksProps {
  label: string;
  look: 'sections' | 'tabs' | 'choices';
  links: readonly { label: string; link: string; isCurrent: boolean }[];
}

export function Links({ label, look, links }: LinksProps): VNode {
  return (
    <nav class={look} aria-label={label}>
      {links.map((each) => (
        <a key={each.label} href={each.link} aria-current={each.isCurrent ? 'page' : undefined}>
          {each.label}
        </a>
      ))}
    </nav>
  );
}
