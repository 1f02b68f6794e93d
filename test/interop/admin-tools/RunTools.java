import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs several of Kafka's tools in one JVM. Each line of the input is a class and its arguments, with tabs between. */
public class RunTools {
    static final class Exited extends Error {}

    public static void main(String[] args) throws Exception {
        Exit.setExitProcedure((status, message) -> {
            throw new Exited();
        });
        for (String line : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\n")) {
            String[] words = line.split("\t");
            var main = Class.forName("org.apache.kafka.tools." + words[0]).getMethod("main", String[].class);
            try {
                main.invoke(null, (Object) Arrays.copyOfRange(words, 1, words.length));
            } catch (java.lang.reflect.InvocationTargetException thrown) {
                if (!(thrown.getCause() instanceof Exited)) throw thrown;
            }
            System.out.print('\0');
        }
        System.out.flush();
        Runtime.getRuntime().halt(0);
    }
}
