import { useEffect, useState } from 'preact/hooks';
import { href, parseRoute, type Query, type Route } from './route.ts';

export function useRoute(): Route {
  const [route, setRoute] = useState(() => parseRoute(location.hash));
  useEffect(() => {
    const follow = (): void => setRoute(parseRoute(location.hash));
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}

export function go(link: string): void {
  location.hash = link;
}

/** Changes the view's filters in place, so that Back leaves the view and does not undo each key stroke. */
export function amendQuery(changes: Query): void {
  const { path, query } = parseRoute(location.hash);
  location.replace(href(path, { ...query, ...changes }));
}
