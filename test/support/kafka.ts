import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached } from './cache.ts';
import { type Command, output } from './subprocess.ts';

const POM = fileURLToPath(new URL('pom.xml', import.meta.url));

/** For short-lived programs: start quickly, and keep stdout free of log lines. */
const TOOL_FLAGS = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-Dfile.encoding=UTF-8',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
];

/** Fetches Apache Kafka and its tools on first use, and returns their class path. */
export function ensureKafka(): Promise<string> {
  return ensureJars(POM);
}

/** The class path of what a `pom.xml` depends on. */
export async function ensureJars(pom: string): Promise<string> {
  const jars = await cached('kafka', [pom], async (directory) => {
    const goal = ['dependency:copy-dependencies', `-DoutputDirectory=${directory}`];
    try {
      await output(['mvn', '--batch-mode', '--quiet', '--file', pom, ...goal], {
        timeoutMs: 540_000,
      });
    } catch (cause) {
      throw new Error(
        'Could not fetch Apache Kafka. This needs Java 17 or later, Maven, and access to Maven Central.',
        { cause },
      );
    }
  });
  return join(jars, '*');
}

/** The command for a class under `org.apache.kafka.tools`, such as `TopicCommand`. */
export async function kafkaTool(name: string, ...args: string[]): Promise<Command> {
  return javaTool(await ensureKafka(), `org.apache.kafka.tools.${name}`, args);
}

/**
 * The command for a single-file Java program, which is compiled on first use: against the jars of the
 * `pom.xml` beside it, or else Kafka's.
 */
export async function javaProgram(source: URL, ...args: string[]): Promise<Command> {
  const path = fileURLToPath(source);
  const mainClass = basename(path, '.java');
  const ownPom = join(dirname(path), 'pom.xml');
  const pom = existsSync(ownPom) ? ownPom : POM;
  const kafka = await ensureJars(pom);
  const classes = await cached(mainClass, [path, pom], (directory) =>
    output(['javac', '-proc:none', '-encoding', 'UTF-8', '-cp', kafka, '-d', directory, path]),
  );
  return javaTool(classes + delimiter + kafka, mainClass, args);
}

export function javaTool(classPath: string, mainClass: string, args: readonly string[]): Command {
  return ['java', ...TOOL_FLAGS, '-cp', classPath, mainClass, ...args];
}
