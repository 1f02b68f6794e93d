import java.util.*;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/**
 * Counts the words of the topic `sentences` in RocksDB, exactly once, and writes every new count to `counts` as
 * `WORD=COUNT`. It takes the servers and a directory for its state. A line of input makes it print `stuck` and hang
 * in the middle of a transaction, to be killed there.
 */
public class WordCount {
  public static void main(String[] args) {
    Properties settings = new Properties();
    settings.putAll(Map.of("bootstrap.servers", args[0], "state.dir", args[1], "application.id", "word-count",
        "processing.guarantee", "exactly_once_v2", "num.stream.threads", 2,
        "default.key.serde", Serdes.StringSerde.class, "default.value.serde", Serdes.StringSerde.class));
    // No cache, so that no count is left out. A restart takes its own place in the group, without waiting for a timeout.
    settings.putAll(Map.of("statestore.cache.max.bytes", 0, "group.instance.id", "counter",
        "heartbeat.interval.ms", 300, "repartition.purge.interval.ms", 1000));

    AtomicBoolean mustHang = new AtomicBoolean();
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> counts = builder.<String, String>stream("sentences")
        .flatMapValues(sentence -> List.of(sentence.split(" ")))
        .groupBy((key, word) -> word, Grouped.as("words"))
        .count(Materialized.as("totals"))
        .toStream()
        .mapValues((word, count) -> word + "=" + count);
    counts.to("counts");
    counts.foreach((word, count) -> {
      if (!mustHang.getAndSet(false)) return;
      System.out.println("stuck");
      while (true) LockSupport.park();
    });

    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.setStateListener((state, previous) -> {
      if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
    });
    streams.start();
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) mustHang.set(true);
  }
}
