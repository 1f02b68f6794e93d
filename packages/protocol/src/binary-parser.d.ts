// The package ships its types, but its package.json does not export them.
declare module 'binary-parser' {
  export const Parser: typeof import('../../../node_modules/binary-parser/dist/binary_parser.d.ts').Parser;
}
