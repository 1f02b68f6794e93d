import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/** The application of index.ts, with kafka-clients. An instance is a session. */
public class JavaTransactions {
  private final KafkaProducer<String, String> producer;
  private final Map<TopicPartition, OffsetAndMetadata> taken = new HashMap<>();
  private KafkaConsumer<String, String> consumer;

  public static void main(String[] args) {
    Map<String, JavaTransactions> sessions = new HashMap<>();
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
      List<String> words = List.of(input.nextLine().split(" "));
      List<String> arguments = words.subList(2, words.size()), values = new ArrayList<>();
      try {
        if (words.get(1).equals("open")) sessions.put(words.get(0), new JavaTransactions(args[0], arguments));
        else sessions.get(words.get(0)).perform(words.get(1), arguments, values);
        System.out.println("= ok " + String.join(" ", values));
      } catch (Exception error) {
        System.out.println("= error " + error + " " + error.getCause());
      }
    }
  }

  private JavaTransactions(String servers, List<String> arguments) {
    producer = new KafkaProducer<>(
        Map.of("bootstrap.servers", servers, "transactional.id", arguments.get(0), "retry.backoff.ms", 10),
        new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    if (arguments.size() == 1) return;
    consumer = new KafkaConsumer<>(
        Map.of("bootstrap.servers", servers, "group.id", arguments.get(1), "group.protocol", arguments.get(2),
            "isolation.level", "read_committed", "auto.offset.reset", "earliest", "enable.auto.commit", false,
            "max.poll.records", 1, "fetch.max.wait.ms", 100),
        new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(arguments.subList(3, arguments.size()));
  }

  private void perform(String command, List<String> arguments, List<String> values) throws Exception {
    switch (command) {
      case "take" -> {
        while (values.size() < Integer.parseInt(arguments.get(0))) {
          for (var record : consumer.poll(Duration.ofMillis(100))) {
            values.add(record.value());
            taken.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
          }
        }
      }
      case "begin" -> producer.beginTransaction();
      case "send" -> producer.send(new ProducerRecord<>(arguments.get(0), 0, null, arguments.get(1))).get();
      case "commit", "abort" -> {
        if (!taken.isEmpty()) producer.sendOffsetsToTransaction(taken, consumer.groupMetadata());
        if (command.equals("commit")) producer.commitTransaction();
        else producer.abortTransaction();
      }
      case "close" -> {
        producer.close();
        if (consumer != null) consumer.close();
      }
      default -> throw new IllegalArgumentException(command);
    }
  }
}
