import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;

/** The application of index.ts, with kafka-clients. */
public class JavaApp {
  public static void main(String[] args) throws IOException {
    Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", args[1]));
    Properties access = new Properties();
    access.load(new StringReader(System.getenv().getOrDefault("ACCESS", "")));
    access.forEach((key, value) -> settings.put((String) key, value));
    if (args[0].equals("produce")) produce(settings, args[2]);
    else member(settings, args[2], args[3], args[4]);
  }

  private static void produce(Map<String, Object> settings, String topic) {
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
        String value = input.nextLine();
        producer.send(new ProducerRecord<>(topic, value, value), (ack, error) -> {
          System.out.println(error == null ? "sent " + value : "failed " + error);
          if (error != null) Runtime.getRuntime().halt(1);
        });
      }
    }
  }

  private static void member(Map<String, Object> settings, String topic, String group, String protocol) {
    settings.putAll(Map.of("group.id", group, "auto.offset.reset", "earliest", "auto.commit.interval.ms", 200));
    if (protocol.equals("consumer")) {
      settings.put("group.protocol", "consumer");
    } else {
      Class<?> assignor = protocol.equals("range") ? RangeAssignor.class : CooperativeStickyAssignor.class;
      settings.putAll(Map.of("heartbeat.interval.ms", 300, "partition.assignment.strategy", assignor.getName()));
    }
    CompletableFuture<Void> inputEnded = CompletableFuture.runAsync(() -> new Scanner(System.in).hasNextLine());
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (!inputEnded.isDone()) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          System.out.println("read " + record.partition() + " " + record.offset() + " " + record.value());
        }
      }
    }
  }
}
