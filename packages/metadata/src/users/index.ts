export * from './controller-apis.ts';
export * from './credential-rules.ts';
export type { ScramCredential, UserState } from './records.ts';
export { principalOf, type UserImage } from './user-image.ts';
