import { expect, onTestFinished } from 'vitest';
import { type Access, waitFor } from '../../support/index.ts';
import type { Member, Peer, Sender } from '../groups/index.ts';

const ROUND_RECORDS = 20;

/** How the clients word a refusal, each in its own way. */
export const LOGIN_FAILED = /authentication.?failed/i;
export const DENIED = /authorization.?failed|not authorized/i;

/** A producer and a group's member of one client, on a topic of one partition and the group of the same name. */
export class Traffic {
  readonly #sent: string[] = [];

  private constructor(
    readonly sender: Sender,
    readonly member: Member,
  ) {}

  static async start(peer: Peer, servers: string, name: string, access: Access): Promise<Traffic> {
    const member = await peer.member(servers, name, name, 'range', access);
    onTestFinished(() => member.process.signal('SIGKILL'));
    const sender = await peer.producer(servers, name, access);
    onTestFinished(() => sender.kill());
    return new Traffic(sender, member);
  }

  /** Sends more records, and waits until they have been read. */
  async round(): Promise<void> {
    const values = Array.from({ length: ROUND_RECORDS }, (_, index) => `v${this.#sent.length + index}`);
    this.#sent.push(...values);
    await this.sender.send(values);
    await this.member.process.line((line) => line.endsWith(` ${values.at(-1)}`));
  }

  /** Sends and reads with no pause until `holds`, and once more after that. */
  async flowUntil(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
    let isOver = false;
    const flow = async (): Promise<void> => {
      while (!isOver) await this.round();
      await this.round();
    };
    await Promise.all([flow(), waitFor(what, holds).finally(() => (isOver = true))]);
  }

  /** Ends both programs, which must have passed each record once, in order, and complained of nothing. */
  async finish(): Promise<void> {
    await Promise.all([this.sender.close(), this.member.leave()]);
    expect(this.member.reads.map(({ value }) => value)).toEqual(this.#sent);
    const lines = [...this.sender.lines, ...this.member.process.lines];
    expect(lines.filter((line) => !/^(sent|read) /.test(line))).toEqual([]);
  }
}
