// One suite of client and command-line tests, which must pass against Lograft in both storage modes and against Apache Kafka.
import type { Product, StorageMode } from '../support/index.ts';
import { adminSuite } from './admin.suite.ts';
import { cliSuite } from './cli.suite.ts';
import { consumerSuite } from './consumer.suite.ts';
import { producerSuite } from './producer.suite.ts';
import { useTarget } from './target.ts';
import { transactionsSuite } from './transactions.suite.ts';

export async function clientSuites(product: Product, storage?: StorageMode): Promise<void> {
  const target = await useTarget(product, storage);
  producerSuite(target);
  consumerSuite(target);
  transactionsSuite(target);
  cliSuite(target);
  adminSuite(target);
}
