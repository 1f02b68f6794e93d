import { Parser } from 'binary-parser';

/** binary-parser sets and then deletes these on each result, which would make V8 treat it as a slow dictionary. */
class Parsed {
  set $parent(_parent: unknown) {}
  set $root(_root: unknown) {}
}

/** A parser for a header that is read on the hot path. It cannot refer to a parent or a root. */
export function flatParser(): InstanceType<typeof Parser> {
  return new Parser().create(Parsed);
}
