import { fileURLToPath } from 'node:url';
import { Subprocess } from '../../test/support/index.ts';

/** By the name of its adapter. Ours is first. */
export const CLIENTS = {
  lograft: 'lograft',
  kafkajs: 'kafkajs',
  platformatic: '@platformatic/kafka',
  confluent: '@confluentinc/kafka-javascript',
} as const;

export type Client = keyof typeof CLIENTS;

interface Task {
  readonly broker: string;
  readonly topic: string;
  readonly valueBytes: number;
  readonly seconds: number;
}

interface ProduceTask extends Task {
  readonly callers: number;
  readonly listLength: number;
  readonly maxCount: number;
}

interface ConsumeTask extends Task {
  readonly groupId: string;
  readonly storedCount: number;
  /** Reads to the end, however long that takes, and compares every byte. */
  readonly checksAll: boolean;
}

export interface Timing {
  readonly count: number;
  readonly seconds: number;
  /** Of all the process's threads. */
  readonly cpuSeconds: number;
}

/** `driver.js` with one client. It lives through all the trials, so that its code is warm. */
export class ClientProcess {
  private readonly process: Subprocess;
  private taskCount = 0;

  constructor(node: string, client: Client) {
    this.process = new Subprocess([node, fileURLToPath(new URL('driver.js', import.meta.url)), client]);
  }

  produce(task: ProduceTask): Promise<Timing> {
    return this.ask({ ...task, kind: 'produce' });
  }

  consume(task: ConsumeTask): Promise<Timing> {
    return this.ask({ ...task, kind: 'consume' });
  }

  async stop(): Promise<void> {
    this.process.signal('SIGKILL');
    await this.process.ended;
  }

  private async ask(task: object): Promise<Timing> {
    const id = `task-${++this.taskCount}`;
    this.process.stdin.write(`${JSON.stringify({ id, ...task })}\n`);
    const line = await this.process.line((printed) => printed.startsWith(`${id} `));
    return JSON.parse(line.slice(id.length)) as Timing;
  }
}
