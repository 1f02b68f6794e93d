// `lograft/client`. Whatever is exported here is promised for good.
import { Admin as HostedAdmin } from '../admin/admin.ts';
import { Consumer as HostedConsumer } from '../consumer/consumer.ts';
import type { ConsumerOptions } from '../consumer/types.ts';
import type { ClientOptions } from '../options.ts';
import type { ProducerOptions } from '../producer/producer-options.ts';
import { Producer as HostedProducer } from '../producer/producer.ts';
import { nodeHost } from './host.ts';

export * from '../public.ts';

/** Connects on first use, batches by itself, and keeps the order of `send` calls within each partition. */
export class Producer<Key = string | Uint8Array, Value = string | Uint8Array> extends HostedProducer<
  Key,
  Value
> {
  constructor(options: ProducerOptions<Key, Value>) {
    super(nodeHost(), options);
  }
}

/** Reads records, as a member of a group or from the partitions that it is given. */
export class Consumer<Key = Buffer, Value = Buffer> extends HostedConsumer<Key, Value> {
  constructor(options: ConsumerOptions<Key, Value>) {
    super(nodeHost(), options);
  }
}

/** Administers topics, settings, groups, transactions, users, ACLs, ledgers and the cluster. */
export class Admin extends HostedAdmin {
  constructor(options: ClientOptions) {
    super(nodeHost(), options);
  }
}
