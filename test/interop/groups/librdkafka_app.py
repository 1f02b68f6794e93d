"""The application of index.ts, with librdkafka."""

import sys

import confluent_kafka as kafka
from pyapp import ACCESS, main, report, watch_input


def produce(servers, topic):
    def delivered(error, message):
        if error:
            raise kafka.KafkaException(error)
        print("sent", message.value().decode())

    producer = kafka.Producer({"bootstrap.servers": servers, "enable.idempotence": True, "linger.ms": 0, **ACCESS})
    for line in sys.stdin:
        producer.produce(topic, line.strip(), line.strip(), on_delivery=delivered)
        producer.flush()


def member(servers, topic, group, protocol):
    settings = {
        "range": {"heartbeat.interval.ms": 300, "partition.assignment.strategy": "range"},
        "cooperative": {"heartbeat.interval.ms": 300, "partition.assignment.strategy": "cooperative-sticky"},
        "consumer": {"group.protocol": "consumer"},
    }[protocol]
    settings |= {"auto.offset.reset": "earliest", "auto.commit.interval.ms": 200}
    consumer = kafka.Consumer({"bootstrap.servers": servers, "group.id": group, **settings, **ACCESS})
    consumer.subscribe([topic])
    is_open = watch_input()
    while is_open():
        message = consumer.poll(0.1)
        if message is None:
            continue
        if message.error():
            raise kafka.KafkaException(message.error())
        report(message.partition(), message.offset(), message.value())
    consumer.close()


main(produce, member)
