// A view's address is in the URL's fragment. Browsers leave that alone, so even a group called `..` has one.

export type Query = Readonly<Record<string, string | number | undefined>>;

export interface Route {
  readonly path: readonly string[];
  readonly query: Readonly<Record<string, string | undefined>>;
}

export function href(path: readonly (string | number)[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join('/')}${queryString(query)}`;
}

function queryString(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, `${value}`]],
  );
  return given.length === 0 ? '' : `?${new URLSearchParams(given).toString()}`;
}

export function parseRoute(fragment: string): Route {
  const [, path = '', query = ''] = /^#?\/?([^?]*)\??(.*)$/s.exec(fragment) ?? [];
  return {
    path: path === '' ? [] : path.split('/').map(decode),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** A stray `%` was typed by hand, and means itself. */
function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function wholeNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,16}$/.test(text) ? Number(text) : undefined;
}
