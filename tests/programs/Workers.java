import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** Compiled code that is thrown away and made again, the collector, faults and a child process. */
public class Workers {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException missing) {
            return -1;
        }
    }

    static int depth(int reached) {
        return depth(reached + 1) + 1;
    }

    static long tally(int seed) {
        Map<Integer, String> names = new HashMap<>();
        long sum = 0;
        for (int i = 0; i < 300000; i++) {
            names.put(i % 5003, i < 290000 ? Integer.toString(i * seed) : null);
            sum += length(names.get(i * 31 % (i % 5003 + 1)));
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(1, 7).parallel().mapToLong(Workers::tally).sum());
        System.gc();
        try {
            depth(0);
        } catch (StackOverflowError overflow) {
            System.out.println("overflowed");
        }
        System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
    }
}
