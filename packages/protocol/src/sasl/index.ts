export { type Jaas, parseJaas } from './jaas.ts';
export { createLogIn, type LogIn, LoginError } from './log-in.ts';
export * from './mechanisms.ts';
export { SaltedPasswords } from './salted-passwords.ts';
export * from './scram-keys.ts';
export { type ClientFirst, parseClientFinal, parseClientFirst, parsePlain } from './tokens.ts';
