// Calls a console's API as its page does.
import { once } from 'node:events';
import { type IncomingMessage, request as requestPlainly } from 'node:http';
import { request as requestSecurely, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import type {
  CallName,
  Failure,
  RecordQuery,
  ReplyTo,
  RequestTo,
  ShownRecord,
} from '@lograft/console/contract';

export class ConsoleUser {
  /** What the last `Set-Cookie` gave. */
  cookie = '';

  constructor(
    readonly url: string,
    private readonly options: RequestOptions = {},
  ) {}

  async post(
    name: string,
    body: string,
    headers: Record<string, string> = {},
  ): Promise<{ status: number; body: string; setCookie: string | undefined }> {
    const request = (this.url.startsWith('https:') ? requestSecurely : requestPlainly)(
      `${this.url}/api/${name}`,
      {
        ...this.options,
        method: 'POST',
        headers: { 'content-type': 'application/json', origin: this.url, cookie: this.cookie, ...headers },
      },
    );
    const [response] = (await once(request.end(body), 'response')) as [IncomingMessage];
    const setCookie = response.headers['set-cookie']?.[0];
    this.cookie = setCookie?.split(';')[0] ?? this.cookie;
    return { status: response.statusCode ?? 0, body: await text(response), setCookie };
  }

  async call<Name extends CallName>(name: Name, request: RequestTo<Name>): Promise<ReplyTo<Name>> {
    const { status, body } = await this.post(name, JSON.stringify(request));
    if (status !== 200) throw new Error(`${name} answered ${status}: ${body}`);
    return JSON.parse(body) as ReplyTo<Name>;
  }

  /** For a call that is to fail. */
  async refusal(
    name: string,
    request: unknown,
    headers?: Record<string, string>,
  ): Promise<Failure & { status: number }> {
    const { status, body } = await this.post(name, JSON.stringify(request), headers);
    return { status, ...(JSON.parse(body) as Failure) };
  }

  /** Follows the cursor to the end, and checks the progress on the way. */
  async readAll(query: RecordQuery): Promise<ShownRecord[]> {
    const all: ShownRecord[] = [];
    let lastDone = 0;
    for (let from: RecordQuery['from'] | undefined = query.from; from !== undefined;) {
      const { records, next, progress }: ReplyTo<'records'> = await this.call('records', { ...query, from });
      if (progress.done < lastDone || (next === undefined && progress.done !== progress.total))
        throw new Error(`The progress went from ${lastDone} to ${progress.done} of ${progress.total}.`);
      all.push(...records);
      [from, lastDone] = [next, progress.done];
    }
    return all;
  }
}
