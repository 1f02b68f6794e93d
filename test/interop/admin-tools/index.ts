import { javaProgram, output } from '../../support/index.ts';

const TOOLS: Record<string, string> = {
  acls: 'AclCommand',
  topics: 'TopicCommand',
  reassign: 'reassign.ReassignPartitionsCommand',
  configs: 'ConfigCommand',
  groups: 'consumer.group.ConsumerGroupCommand',
  'get-offsets': 'GetOffsetShell',
  'delete-records': 'DeleteRecordsCommand',
  features: 'FeatureCommand',
  'log-dirs': 'LogDirsCommand',
  'leader-election': 'LeaderElectionCommand',
  'metadata-quorum': 'MetadataQuorumCommand',
};

/** What each of these commands prints, in one JVM. The first word of each is the tool. */
export async function runTools(commands: readonly (readonly string[])[]): Promise<string[]> {
  const input = commands.map(([tool, ...args]) => [TOOLS[tool!], ...args].join('\t'));
  const program = await javaProgram(new URL('RunTools.java', import.meta.url));
  return (await output(program, { input: input.join('\n') })).split('\0').slice(0, -1);
}

/** Kafka's tools pad columns to other widths, print rows in the order of a hash table, and put warnings among them. */
export const rowsOf = (text: string): string[] =>
  text
    .split('\n')
    .map((row) => row.trim().replaceAll(/ +/g, ' '))
    .filter((row) => row !== '' && !row.startsWith('Warn: '))
    .sort();
