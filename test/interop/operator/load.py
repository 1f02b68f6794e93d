"""An application on librdkafka: python load.py SETTINGS TOPIC, where SETTINGS is JSON.

Until SIGTERM it writes numbered records to every partition, and follows them in a group. Then it reads the whole topic again.
It prints `EVENT PARTITION NUMBER` for each record that is sent, acked, followed and stored, `failed REASON`, and at last `done`.
"""

import json
import signal
import sys
import threading
from functools import partial

import confluent_kafka as kafka

TIMEOUT_SECONDS = 60
ROUND_SECONDS = 0.02
PADDING = "x" * 200

settings, topic = json.loads(sys.argv[1]), sys.argv[2]
stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def report(*words):
    print(*words, flush=True)


def delivered(partition, number, error, _message):
    if error:
        report("failed", error)
    else:
        report("acked", partition, number)


def take(event, message, last_numbers):
    if message.error():
        report("failed", message.error())
        return
    last_numbers[message.partition()] = int(message.key())
    report(event, message.partition(), int(message.key()))


def read_to_the_end(event, consumer, last_numbers):
    while any(last_numbers.get(partition) != rounds - 1 for partition in partitions):
        message = consumer.poll(TIMEOUT_SECONDS)
        if message is None:
            report("failed", f"{event} only {last_numbers} of {rounds}")
            break
        take(event, message, last_numbers)
    consumer.close()


producer = kafka.Producer({**settings, "enable.idempotence": True, "acks": "all"})
partitions = sorted(producer.list_topics(topic, TIMEOUT_SECONDS).topics[topic].partitions)
reading = {**settings, "group.id": "shop", "auto.offset.reset": "earliest", "auto.commit.interval.ms": 500}
reading.update({"session.timeout.ms": 6000, "heartbeat.interval.ms": 1000})
member = kafka.Consumer(reading)
member.subscribe([topic])

rounds, followed = 0, {}
while not stopping.wait(ROUND_SECONDS):
    for partition in partitions:
        producer.produce(topic, PADDING, str(rounds), partition, partial(delivered, partition, rounds))
        report("sent", partition, rounds)
    rounds += 1
    producer.poll(0)
    for message in member.consume(1000, 0):
        take("followed", message, followed)

producer.flush(TIMEOUT_SECONDS)
read_to_the_end("followed", member, followed)
reader = kafka.Consumer({**reading, "enable.auto.commit": False})
reader.assign([kafka.TopicPartition(topic, partition, kafka.OFFSET_BEGINNING) for partition in partitions])
read_to_the_end("stored", reader, {})
report("done")
