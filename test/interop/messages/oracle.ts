import { javaProgram, Subprocess } from '../../support/index.ts';

export const SIDES = ['request', 'response'] as const;

/** Kafka's converters refuse a double that is written as a whole number. */
export class Double {
  constructor(readonly value: number) {}
}

/** kafka-clients, in one JVM for all questions. `MessageOracle.java` says what may be asked. */
export class Oracle {
  private lastId = 0;

  private constructor(private readonly java: Subprocess) {}

  static async start() {
    return new Oracle(new Subprocess(await javaProgram(new URL('MessageOracle.java', import.meta.url))));
  }

  async ask<Answer>(questions: readonly object[]): Promise<Answer[]> {
    const prefix = `#${++this.lastId} `;
    this.java.stdin.write(`${prefix}${toJson(questions)}\n`);
    const line = await this.java.line((text) => text.startsWith(prefix));
    this.java.forgetOutput();
    return JSON.parse(line.slice(prefix.length));
  }

  async stop() {
    this.java.stdin.end();
    await this.java.end();
  }
}

/** As Kafka's JSON converters read it: every digit of a long, and bytes in base64. */
function toJson(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (value instanceof Double) return value.value.toExponential();
  if (Buffer.isBuffer(value)) return `"${value.toString('base64')}"`;
  if (Array.isArray(value)) return `[${value.map(toJson).join()}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([name, member]) => `"${name}":${toJson(member)}`);
  return `{${members.join()}}`;
}
