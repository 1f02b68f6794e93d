"""The application of index.ts, with aiokafka."""

import asyncio
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from pyapp import main, report, security, watch_input


async def produce(servers, topic):
    async with AIOKafkaProducer(bootstrap_servers=servers.split(","), enable_idempotence=True, **security()) as producer:
        while value := (await asyncio.to_thread(sys.stdin.readline)).strip().encode():
            await producer.send_and_wait(topic, value, value)
            print("sent", value.decode())


async def member(servers, topic, group, _protocol):
    is_open = watch_input()
    async with AIOKafkaConsumer(
        topic,
        bootstrap_servers=servers.split(","),
        group_id=group,
        auto_offset_reset="earliest",
        heartbeat_interval_ms=300,
        auto_commit_interval_ms=200,
        **security(),
    ) as consumer:
        while is_open():
            for records in (await consumer.getmany(timeout_ms=100)).values():
                for record in records:
                    report(record.partition, record.offset, record.value)


asyncio.run(main(produce, member))
