import { readFile } from 'node:fs/promises';
import { messageOf } from '@lograft/host';
import { Hono } from 'hono';
import * as z from 'zod/mini';
import { Door, signedOut, type Visit } from './access/door.ts';
import { checkOrigin } from './access/same-origin.ts';
import { Turnstile } from './access/turnstile.ts';
import { type Call, check, name, text } from './call.ts';
import { CALLS } from './calls/index.ts';
import { Client } from './client.ts';
import type { Failure } from './contract.ts';
import { asCallError, badInput, CallError } from './failure.ts';
import type { Surroundings, Visitor } from './surroundings.ts';

const READ_TIMEOUT_MS = 6000;
const CHANGE_TIMEOUT_MS = 30_000;
/** The listener has a greater limit of its own, for the calls that are large. */
const MAX_BODY_BYTES = 64 * 1024;

/** The build puts them in `console/`, beside this bundle. */
const FILES = [
  { path: '/', file: 'index.html', type: 'text/html' },
  { path: '/page.js', file: 'page.js', type: 'text/javascript' },
  { path: '/page.css', file: 'page.css', type: 'text/css' },
  { path: '/icon.svg', file: 'icon.svg', type: 'image/svg+xml' },
];

const HEADERS = Object.entries({
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'same-origin',
  'Cache-Control': 'no-store',
});

const login = z.strictObject({ name, password: text });

export function createConsole(
  surroundings: Surroundings,
): (request: Request, visitor: Visitor) => Promise<Response> {
  const { host, isReadOnly, faults } = surroundings;
  const routes = new Hono<{ Bindings: { visitor: Visitor } }>();
  const door = new Door(surroundings);
  const turnstile = new Turnstile();

  async function serve(visit: Visit, call: Call): Promise<unknown> {
    const user = await door.admit(visit);
    if (call.isChange && isReadOnly)
      throw new CallError(403, 'READ_ONLY', 'This console is read-only, by the setting console.mode.');
    const subject = { principal: user.principal, address: visit.env.visitor.address };
    const reply = await turnstile.pass(subject, async () => {
      const body = await readBody(visit, call.isLarge);
      // The body may have been long in coming.
      if (!user.isCurrent()) throw signedOut();
      const client = new Client(surroundings, subject, call.isChange ? CHANGE_TIMEOUT_MS : READ_TIMEOUT_MS);
      // A change is seen through even if its page has gone.
      if (!call.isChange) visit.req.raw.signal.addEventListener('abort', () => client.close());
      return call.run(body, client, faults).finally(() => client.close());
    });
    if (!user.isCurrent()) throw signedOut();
    return reply;
  }

  routes.use(async (visit, next) => {
    for (const [header, value] of HEADERS) visit.header(header, value);
    const objection = surroundings.whyNotOwnHost(visit.req.raw.headers);
    if (objection !== undefined) throw new CallError(403, 'UNKNOWN_HOST', objection);
    if (visit.req.path.startsWith('/api/')) checkOrigin(visit.req.raw.headers, visit.env.visitor.isEncrypted);
    await next();
  });
  for (const { path, file, type } of FILES) {
    routes.get(path, async (visit) =>
      visit.body(await readFile(new URL(`console/${file}`, import.meta.url), 'utf8'), 200, {
        'Content-Type': `${type}; charset=utf-8`,
      }),
    );
  }
  routes.post('/api/session', async (visit) => visit.json(await door.describe(visit)));
  routes.post('/api/signOut', async (visit) => visit.json(await door.signOut(visit)));
  routes.post('/api/signIn', async (visit) => {
    const given = check(login, await readBody(visit));
    return visit.json(await door.signIn(visit, given.name, given.password));
  });
  for (const [callName, call] of Object.entries<Call>(CALLS))
    routes.post(`/api/${callName}`, async (visit) => visit.json((await serve(visit, call)) as object));

  routes.notFound((visit) =>
    refuse(visit, new CallError(404, 'NOT_FOUND', 'There is nothing at this address.')),
  );
  routes.onError((error, visit) => {
    const known = asCallError(error);
    if (known !== undefined) return refuse(visit, known);
    host.logger.error({ error: error.stack }, `A call of the console failed: ${messageOf(error)}`);
    return refuse(visit, {
      status: 500,
      code: 'INTERNAL_ERROR',
      message: "The call failed. The node's log says why.",
    });
  });
  return async (request, visitor) => routes.fetch(request, { visitor });
}

/** A person reads what is refused outside the API. */
function refuse(
  visit: Visit,
  { status, code, message }: Failure & { status: CallError['status'] | 500 },
): Response {
  return visit.req.path.startsWith('/api/')
    ? visit.json({ code, message }, status)
    : visit.text(`${message}\n`, status);
}

async function readBody({ req }: Visit, isLarge = false): Promise<unknown> {
  if (!isLarge && Number(req.header('content-length')) > MAX_BODY_BYTES)
    throw new CallError(
      413,
      'INVALID_ARGUMENT',
      `This call's request can have at most ${MAX_BODY_BYTES} bytes.`,
    );
  return req.json().catch(() => {
    throw badInput('The request is not JSON.');
  });
}
