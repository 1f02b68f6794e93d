// kcat as distributions ship it. Its librdkafka is old enough to choose features by exact API versions.
import { output } from '../../support/index.ts';
import { installKcat } from './install.ts';
import { byPartition, jsonLines, type ReadRecord } from './index.ts';

interface KcatRecord {
  topic: string;
  partition: number;
  offset: number;
  ts: number;
  tstype: 'create' | 'logappend';
  key: string | null;
  payload: string | null;
  /** Names and values in turn. */
  headers?: string[];
}

let installed: Promise<void> | undefined;

export async function kcat(servers: string, args: string[], input = ''): Promise<string> {
  await (installed ??= installKcat());
  return output(['kcat', '-b', servers, ...args], { input });
}

export async function kcatConsume(servers: string, topics: string[]): Promise<ReadRecord[]> {
  const toTheEnd = ['-C', '-o', 'beginning', '-e', '-J', '-X', 'check.crcs=true'];
  const outputs = await Promise.all(topics.map((name) => kcat(servers, [...toTheEnd, '-t', name])));
  return byPartition(jsonLines<KcatRecord>(outputs.join('')).map(toReadRecord));
}

function toReadRecord({ ts, tstype, payload, headers = [], ...rest }: KcatRecord): ReadRecord {
  return {
    topic: rest.topic,
    partition: rest.partition,
    offset: rest.offset,
    timestamp: ts,
    timestampType: tstype === 'create' ? 'CreateTime' : 'LogAppendTime',
    key: rest.key,
    value: payload,
    headers: headers.flatMap((name, at) => (at % 2 === 0 ? [[name, headers[at + 1]!]] : [])),
  };
}
