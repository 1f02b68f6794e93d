"""The application of index.ts, with librdkafka."""

import sys

import confluent_kafka as kafka


class Session:
    def __init__(self, transactional_id, group=None, protocol=None, *topics):
        common = {"bootstrap.servers": sys.argv[1], "retry.backoff.ms": 10}
        self.producer = kafka.Producer({**common, "transactional.id": transactional_id})
        self.producer.init_transactions()
        self.taken = {}
        self.consumer = None
        if group is None:
            return
        membership = {"group.id": group, "group.protocol": protocol, "enable.auto.commit": False}
        reading = {"isolation.level": "read_committed", "auto.offset.reset": "earliest", "fetch.wait.max.ms": 100}
        self.consumer = kafka.Consumer({**common, **membership, **reading})
        self.consumer.subscribe(list(topics))

    def take(self, count):
        values = []
        for message in self.consumer.consume(int(count)):
            if message.error():
                raise kafka.KafkaException(message.error())
            values.append(message.value().decode())
            self.taken[message.topic(), message.partition()] = message.offset() + 1
        return values

    def begin(self):
        self.producer.begin_transaction()

    def send(self, topic, value):
        errors = []
        # Or it asks about a new topic only at its next scan, a second later.
        self.producer.list_topics(topic)
        self.producer.produce(topic, value, partition=0, on_delivery=lambda error, _: errors.append(error))
        self.producer.flush()
        if errors != [None]:
            raise kafka.KafkaException(*errors)

    def commit(self):
        self.send_offsets()
        self.producer.commit_transaction()

    def abort(self):
        self.send_offsets()
        self.producer.abort_transaction()

    def send_offsets(self):
        offsets = [kafka.TopicPartition(*place, offset) for place, offset in self.taken.items()]
        if offsets:
            self.producer.send_offsets_to_transaction(offsets, self.consumer.consumer_group_metadata())

    def close(self):
        if self.consumer is not None:
            self.consumer.close()


sessions = {}
for line in sys.stdin:
    name, command, *arguments = line.split()
    try:
        if command == "open":
            sessions[name] = Session(*arguments)
            print("= ok")
        else:
            print("= ok", *getattr(sessions[name], command)(*arguments) or [])
    except (kafka.KafkaException, SystemError) as error:
        print("= error", error, error.__cause__)
