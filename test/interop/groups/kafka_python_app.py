"""The application of index.ts, with kafka-python."""

import logging
import sys

from kafka import KafkaConsumer, KafkaProducer
from pyapp import main, report, security, watch_input


def produce(servers, topic):
    producer = KafkaProducer(bootstrap_servers=servers.split(","), acks="all", enable_idempotence=True, **security())
    for line in sys.stdin:
        value = line.strip().encode()
        producer.send(topic, value, value).get()
        print("sent", value.decode())
    producer.close()


def member(servers, topic, group, _protocol):
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=servers.split(","),
        group_id=group,
        auto_offset_reset="earliest",
        heartbeat_interval_ms=300,
        auto_commit_interval_ms=200,
        **security(),
    )
    # If the metadata comes after the join, it joins again, and a poll that times out during that join leaves it
    # without partitions for good. Against Apache Kafka too.
    consumer.partitions_for_topic(topic)
    is_open = watch_input()
    while is_open():
        for records in consumer.poll(100).values():
            for record in records:
                report(record.partition, record.offset, record.value)
    consumer.close()


# Its consumer tells of a failed login in no other way.
logging.basicConfig(level=logging.ERROR)
main(produce, member)
