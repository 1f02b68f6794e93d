"""Drives librdkafka. The commands and their lines of JSON are described in index.ts."""

import json
import sys
import threading
from collections import deque
from functools import partial

import confluent_kafka as kafka

TIMEOUT_SECONDS = 60
TIMESTAMP_TYPES = {
    kafka.TIMESTAMP_CREATE_TIME: "CreateTime",
    kafka.TIMESTAMP_LOG_APPEND_TIME: "LogAppendTime",
}


def produce(settings, topic, codec):
    # librdkafka sends a batch as it is unless compression shrinks it, so let batches fill.
    batching = {"linger.ms": 5000, "batch.num.messages": 50}
    producer = kafka.Producer({**settings, **batching, "compression.type": codec, "enable.idempotence": True})
    acks = {}

    def delivered(index, error, message):
        if error:
            raise kafka.KafkaException(error)
        acks[index] = {"partition": message.partition(), "offset": message.offset(), "timestamp": message.timestamp()[1]}

    records = [json.loads(line) for line in sys.stdin.buffer]
    for index, record in enumerate(records):
        record["headers"] = [tuple(header) for header in record["headers"]]
        producer.produce(topic, on_delivery=partial(delivered, index), **record)
    producer.flush(TIMEOUT_SECONDS)
    for index in range(len(records)):
        print(json.dumps(acks[index]))


def consume(settings, topics):
    consumer = new_consumer(settings)
    unfinished = {(topic, index) for topic in topics.split(",") for index in partitions(consumer, topic)}
    consumer.assign([kafka.TopicPartition(topic, index, kafka.OFFSET_BEGINNING) for topic, index in unfinished])
    while unfinished:
        message = consumer.poll(TIMEOUT_SECONDS)
        if message is None:
            raise TimeoutError(f"No end of {unfinished}")
        if message.error() is None:
            print(json.dumps(to_json(message)))
        elif message.error().code() == kafka.KafkaError._PARTITION_EOF:
            unfinished.discard((message.topic(), message.partition()))
        else:
            raise kafka.KafkaException(message.error())
    consumer.close()


def seek(settings, topic, timestamps):
    consumer = new_consumer(settings)
    for timestamp in timestamps.split(","):
        [found] = consumer.offsets_for_times([kafka.TopicPartition(topic, 0, int(timestamp))], TIMEOUT_SECONDS)
        if found.error:
            raise kafka.KafkaException(found.error)
        print(found.offset)
    consumer.close()


def stream(settings, topic, window, padding):
    # Tiny batches keep several requests in flight whenever a broker dies.
    batching = {"linger.ms": 0, "batch.size": 1024, "reconnect.backoff.max.ms": 1000}
    producer = kafka.Producer({**settings, **batching, "enable.idempotence": True, "acks": "all"})
    reader = threading.Thread(target=sys.stdin.read, daemon=True)
    reader.start()
    next_number = dict.fromkeys(partitions(producer, topic), 0)
    turns = deque(list(next_number) * int(window))

    def delivered(partition, number, error, message):
        print(f"failed {error}" if error else f"ack {partition} {number} {message.offset()}", flush=True)
        turns.append(partition)

    while reader.is_alive():
        while turns:
            partition = turns.popleft()
            number = next_number[partition]
            next_number[partition] += 1
            producer.produce(topic, padding, str(number), partition, partial(delivered, partition, number))
        producer.poll(0.1)
    producer.flush()


def new_consumer(settings):
    # A group id is demanded even of a consumer that joins no group.
    no_group = {"group.id": "unused", "enable.auto.commit": False, "auto.offset.reset": "error"}
    return kafka.Consumer({**settings, **no_group, "enable.partition.eof": True, "check.crcs": True})


def partitions(client, topic):
    return sorted(client.list_topics(topic, TIMEOUT_SECONDS).topics[topic].partitions)


def text(data):
    return None if data is None else data.decode()


def to_json(message):
    timestamp_type, timestamp = message.timestamp()
    return {
        "topic": message.topic(),
        "partition": message.partition(),
        "offset": message.offset(),
        "timestamp": timestamp,
        "timestampType": TIMESTAMP_TYPES[timestamp_type],
        "key": text(message.key()),
        "value": text(message.value()),
        "headers": [[name, text(value)] for name, value in message.headers() or []],
    }


command, bootstrap_servers, *arguments = sys.argv[1:]
COMMANDS = {"produce": produce, "consume": consume, "seek": seek, "stream": stream}
COMMANDS[command]({"bootstrap.servers": bootstrap_servers}, *arguments)
