// V8 takes whatever a module declares with `var` or `function`, as a bundle's all are, and whatever it imports or
// exports, for something that may change. Inside a function it sees that they do not, and compiles them as constants.

// esbuild indents all but top-level statements, and puts one list of exports last.
const IMPORT = /^import (?:([^";]+) from )?"[^"\n]+";\n/gm;
const EXPORTS = /^export \{([^}]*)\};\n/m;

/** Moves the code of one of esbuild's chunks into a function, which takes its imports and returns its exports. */
export function enclose(chunk) {
  const exported = EXPORTS.exec(chunk);
  // What `__esm` initialises on first use does change after it is exported.
  if (exported === null || chunk.includes('__esm(')) return chunk;
  const imports = [...chunk.matchAll(IMPORT)];
  const parameters = imports
    .flatMap(([, names = '']) => bindingsIn(names).map((parts) => parts.at(-1)))
    .join();
  const results = bindingsIn(exported[1]);
  return [
    ...imports.map(([statement]) => statement),
    `const [${results.map((_, index) => `$result${index}`).join()}] = (function (${parameters}) {\n`,
    chunk.replace(IMPORT, '').replace(EXPORTS, ''),
    `\nreturn [${results.map(([local]) => local).join()}];\n})(${parameters});\n`,
    `export { ${results.map((parts, index) => `$result${index} as ${parts.at(-1)}`).join()} };\n`,
  ].join('');
}

/** `a, { b as c }` gives `[['a'], ['b', 'c']]`. */
function bindingsIn(list) {
  return list
    .split(/[{},]/)
    .map((binding) => binding.trim().split(' as '))
    .filter(([name]) => name !== '');
}
