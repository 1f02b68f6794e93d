import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.*;

/** Drives kafka-clients. The commands and their lines of JSON are described in index.ts. */
public class JavaClient {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", args[1]));
    switch (args[0]) {
      case "produce" -> produce(settings, args[2], args[3]);
      case "consume" -> consume(settings, args[2].split(","));
      case "seek" -> seek(settings, args[2], args[3].split(","));
      case "stream" -> stream(settings, args[2], Integer.parseInt(args[3]), args[4]);
      default -> throw new IllegalArgumentException("Unknown command " + args[0]);
    }
  }

  private static void produce(Map<String, Object> settings, String topic, String codec) throws Exception {
    settings.put("compression.type", codec);
    List<Future<RecordMetadata>> acks = new ArrayList<>();
    try (Producer<String, String> producer = producer(settings)) {
      for (JsonNode line : JSON.readerFor(JsonNode.class).<JsonNode>readValues(System.in).readAll()) {
        ProducerRecord<String, String> record = new ProducerRecord<>(
            topic, line.get("partition").intValue(), line.get("timestamp").longValue(),
            line.get("key").textValue(), line.get("value").textValue());
        for (JsonNode header : line.get("headers")) {
          record.headers().add(header.get(0).textValue(), header.get(1).textValue().getBytes(UTF_8));
        }
        acks.add(producer.send(record));
      }
    }
    for (Future<RecordMetadata> ack : acks) {
      System.out.println(JSON.createObjectNode()
          .put("partition", ack.get().partition())
          .put("offset", ack.get().offset())
          .put("timestamp", ack.get().timestamp()));
    }
  }

  private static void consume(Map<String, Object> settings, String[] topics) {
    settings.put("auto.offset.reset", "none");
    try (Consumer<String, String> consumer = consumer(settings);
        PrintStream out = new PrintStream(new BufferedOutputStream(System.out), false, UTF_8)) {
      List<TopicPartition> partitions = Arrays.stream(topics)
          .flatMap(topic -> consumer.partitionsFor(topic).stream())
          .map(info -> new TopicPartition(info.topic(), info.partition()))
          .toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        consumer.poll(Duration.ofMillis(200)).forEach(record -> out.println(toJson(record)));
      }
    }
  }

  private static void seek(Map<String, Object> settings, String topic, String[] timestamps) {
    TopicPartition partition = new TopicPartition(topic, 0);
    try (Consumer<String, String> consumer = consumer(settings)) {
      for (String timestamp : timestamps) {
        OffsetAndTimestamp found =
            consumer.offsetsForTimes(Map.of(partition, Long.parseLong(timestamp))).get(partition);
        System.out.println(found == null ? -1 : found.offset());
      }
    }
  }

  private static void stream(Map<String, Object> settings, String topic, int window, String padding)
      throws Exception {
    // Tiny batches keep several requests in flight whenever a broker dies.
    settings.putAll(Map.of("enable.idempotence", true, "acks", "all", "linger.ms", 0, "batch.size", 1024,
        "delivery.timeout.ms", 240_000));
    CompletableFuture<Void> inputEnded = CompletableFuture.runAsync(() -> new Scanner(System.in).hasNextLine());
    try (Producer<String, String> producer = producer(settings)) {
      long[] next = new long[producer.partitionsFor(topic).size()];
      BlockingQueue<Integer> turns = new LinkedBlockingQueue<>();
      for (int turn = 0; turn < window * next.length; turn++) turns.add(turn % next.length);
      while (!inputEnded.isDone()) {
        int partition = turns.take();
        long number = next[partition]++;
        producer.send(new ProducerRecord<>(topic, partition, Long.toString(number), padding), (ack, error) -> {
          System.out.println(error == null ? "ack " + partition + " " + number + " " + ack.offset() : "failed " + error);
          turns.add(partition);
        });
      }
    }
  }

  private static ObjectNode toJson(ConsumerRecord<String, String> record) {
    ObjectNode line = JSON.createObjectNode()
        .put("topic", record.topic())
        .put("partition", record.partition())
        .put("offset", record.offset())
        .put("timestamp", record.timestamp())
        .put("timestampType", record.timestampType().name)
        .put("key", record.key())
        .put("value", record.value());
    ArrayNode headers = line.putArray("headers");
    for (Header header : record.headers()) {
      headers.addArray().add(header.key()).add(new String(header.value(), UTF_8));
    }
    return line;
  }

  private static Producer<String, String> producer(Map<String, Object> settings) {
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private static Consumer<String, String> consumer(Map<String, Object> settings) {
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }
}
