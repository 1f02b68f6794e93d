import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Admin, Consumer, Producer } from '@lograft/client/node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lograft, output, run, Subprocess, temporaryDirectory, waitFor } from '../support/index.ts';
import type { Target } from './target.ts';

export function cliSuite(target: Target): void {
  const { bootstrapServers } = target;
  /** A command against the cluster, with its flags apart by spaces. */
  const command = (line) => lograft(...line.split(' '), '--bootstrap-server', bootstrapServers);
  const cli = (line, input: string | Uint8Array = '') => output(command(line), { input });
  const linesOf = async (line) => (await cli(line)).split('\n').slice(0, -1);

  function client(Client, options = {}) {
    const made = new Client({ bootstrapServers, ...options });
    onTestFinished(() => made.close());
    return made;
  }
  const send = (topic, records) => client(Producer).sendMany(records.map((each) => ({ topic, ...each })));
  const numbered = (count, partition = 0) =>
    Array.from({ length: count }, (_, index) => ({ partition, value: `${index}` }));

  async function stored(topic, partition = 0) {
    const { records } = await client(Consumer).fetch({ topic, partition, offset: 0 });
    return records.map(({ key, value, headers, timestamp }) => ({ key, value, headers, timestamp }));
  }

  async function expectRefusal(line, cause, input = '') {
    const { exitCode, stderr } = await run(command(line), { input });
    expect(stderr).toMatch(cause);
    expect(stderr).toMatch(/^[^\n]+[.?]\n$/);
    expect(exitCode).toBe(1);
  }

  describe('lograft produce', () => {
    test('reads keys and headers from a file as Windows saves it', async () => {
      const topic = await target.topic();
      const file = join(temporaryDirectory(), 'input.txt');
      await writeFile(file, '\uFEFFh:1\tk\té\r\n\r\nh:2\tl\tlast', 'utf16le');
      const parse = '--property parse.key=true --property parse.headers=true';
      const env = { LOGRAFT_BOOTSTRAP_SERVER: bootstrapServers };
      const flags = `produce --topic ${topic} --compression-codec zstd ${parse}`.split(' ');
      expect(await run(lograft(...flags, file), { env })).toEqual({ exitCode: 0, stdout: '', stderr: '' });
      const show = '--property print.key=true --property print.headers=true';
      expect(await cli(`consume --topic ${topic} --until-end ${show}`)).toBe('h:1\tk\té\nh:2\tl\tlast\n');
    });

    test('names a bad line, having sent those before it and none after', async () => {
      const topic = await target.topic();
      const input = '{"value":"a"}\n\n{"vaule":"b","key":"k"}\n{"value":"c"}\n';
      await expectRefusal(
        `produce --topic ${topic} --format jsonl`,
        /^Line 3 .*\(1 record was sent\)/,
        input,
      );
      expect(await stored(topic)).toMatchObject([{ value: Buffer.from('a') }]);
    });

    test('says how to import into fewer partitions', async () => {
      const topic = await target.topic();
      const [line, input] = [`produce --topic ${topic} --format jsonl`, '{"partition":2,"value":"a"}'];
      await expectRefusal(line, /0 records were sent.*--repartition/, input);
      await cli(`${line} --repartition`, input);
      expect(await stored(topic)).toHaveLength(1);
    });

    test('names a line that the broker refuses', async () => {
      const input = `a\n${'v'.repeat(2_000_000)}\n`;
      await expectRefusal(`produce --topic ${await target.topic()}`, /\(line 2; 1 record was sent\)/, input);
    });
  });

  describe('lograft consume', () => {
    test('as JSON Lines into produce loses nothing', async () => {
      const [source, copy] = await Promise.all([target.topic(2), target.topic(2)]);
      const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
      const headers = [
        { key: 'twice', value: everyByte },
        { key: 'twice', value: null },
        { key: '', value: '' },
      ];
      const timestamp = Date.now() - 1000;
      await send(source, [
        { partition: 1, key: everyByte, value: everyByte, headers, timestamp },
        { partition: 1, key: 'gone', value: null, timestamp: timestamp - 5 },
        { partition: 0, key: '', value: '' },
        { partition: 0, value: '\uFEFF{"a": 1}\r\n\u009B😀' },
      ]);
      await cli(
        `produce --topic ${copy} --format jsonl`,
        await cli(`consume --topic ${source} --until-end --json`),
      );
      for (const partition of [0, 1]) {
        const original = await stored(source, partition);
        expect(original).toHaveLength(2);
        expect(await stored(copy, partition)).toEqual(original);
      }
    });

    test('starts at an offset, a time or the last records, and filters by key', async () => {
      const topic = await target.topic(3);
      const startMs = Date.now() - 3_600_000;
      const records = numbered(6, 1).map((each, index) => ({
        ...each,
        key: index % 3 === 0 ? 'k' : 'other',
        timestamp: startMs + index * 1000,
      }));
      await send(topic, [...records, { partition: 2, value: 'old', timestamp: startMs }]);
      const read = async (flags) => (await linesOf(`consume --topic ${topic} ${flags}`)).sort();
      expect(await read('--partition 1 --offset 2 --max-messages 2')).toEqual(['2', '3']);
      expect(await read(`--from-time ${new Date(startMs + 3500).toISOString()} --until-end`)).toEqual([
        '4',
        '5',
      ]);
      expect(await read('--last 2 --until-end')).toEqual(['4', '5', 'old']);
      expect(await read('--last 1 --key k --until-end')).toEqual(['3']);
      await expectRefusal(`consume --topic ${topic} --partition 1 --offset 99`, /\b99\b/);
    });

    test('stops at the end of a partition whose records have all been deleted, and at a silence', async () => {
      const topic = await target.topic();
      await send(topic, numbered(3));
      await client(Admin).deleteRecords([{ topic, partition: 0, offset: 3 }]);
      const nothing = { exitCode: 0, stdout: '', stderr: 'Processed a total of 0 messages\n' };
      expect(await run(command(`consume --include ${topic}|absent --until-end`))).toEqual(nothing);
      expect(await run(command(`consume --topic ${topic} --timeout-ms 100`))).toEqual(nothing);
    });

    test('in a group carries on after the last record that it printed', async () => {
      const topic = await target.topic(2);
      await send(topic, numbered(5));
      const member = `consume --topic ${topic} --group ${target.name('group')}`;
      expect(await linesOf(`${member} --from-beginning --max-messages 2`)).toEqual(['0', '1']);
      expect(await linesOf(`${member} --until-end`)).toEqual(['2', '3', '4']);
      expect(await linesOf(`${member} --until-end`)).toEqual([]);
    });

    test('ends quietly at a closed pipe, and commits nothing that the pipe did not take', async () => {
      const [topic, group] = [await target.topic(), target.name('group')];
      await send(topic, Array(5000).fill({ value: 'x'.repeat(999) }));
      const [program, ...args] = command(`consume --topic ${topic} --group ${group} --from-beginning`);
      const consumer = spawn(program, args);
      onTestFinished(() => void consumer.kill('SIGKILL'));
      consumer.stdout.destroy();
      expect(await Promise.all([once(consumer, 'exit'), text(consumer.stderr)])).toEqual([[0, null], '']);
      const offsets = await client(Admin).listGroupOffsets(group);
      expect(offsets.filter(({ offset }) => offset > 0)).toEqual([]);
    });

    test("prints a line while the producer's input is still open, and commits it on Ctrl-C", async () => {
      const [topic, group] = [await target.topic(), target.name('group')];
      const producer = new Subprocess(command(`produce --topic ${topic}`));
      const consumer = new Subprocess(command(`consume --topic ${topic} --group ${group} --from-beginning`));
      producer.stdin.write('a\n');
      await consumer.line((line) => line === 'a');
      producer.stdin.end();
      consumer.signal('SIGINT');
      expect(await producer.end()).toEqual({ exitCode: 0, stdout: '', stderr: '' });
      expect(await consumer.end()).toMatchObject({ exitCode: 0, stdout: 'a\n' });
      const admin = client(Admin);
      expect(await admin.listGroupOffsets(group)).toMatchObject([{ offset: 1 }]);
      expect((await admin.describeGroup(group)).members).toEqual([]);
    });
  });

  describe('lograft bench', () => {
    test('reports on every record of a fixed rate, and leaves no topic', async () => {
      const topic = target.name('bench');
      const flags = `--topic ${topic} --throughput 1000 --num-records 200 --warm-up 0 --record-size 100 --json`;
      const { produce, endToEnd, ...rest } = JSON.parse(await cli(`bench ${flags}`));
      expect(rest).toMatchObject({ partitions: 6, recordSize: 100, throughput: 1000, unsentRecords: 0 });
      for (const { records, recordsPerSecond, latencyMs } of [produce, endToEnd]) {
        expect(records).toBe(200);
        expect(recordsPerSecond).toBeLessThanOrEqual(1000);
        expect(latencyMs.p50).toBeGreaterThan(0);
        expect(latencyMs.max).toBeGreaterThanOrEqual(latencyMs.p50);
      }
      const admin = client(Admin);
      await waitFor('the topic to go', async () => !(await admin.listTopics()).includes(topic));
    });

    test('spares a topic that exists', async () => {
      const topic = await target.topic();
      await send(topic, numbered(1));
      await expectRefusal(`bench --topic ${topic}`, /exists/);
      expect(await stored(topic)).toHaveLength(1);
    });
  });
}
