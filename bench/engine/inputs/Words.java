import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** Counts made-up words, and prints the commonest. */
public class Words {
    public static void main(String[] arguments) {
        Map<String, Integer> tallies = new HashMap<>();
        long seed = 1;
        for (int i = 0; i < 20000; i++) {
            seed = seed * 48271 % 2147483647;
            tallies.merge(Long.toString(seed % 3000, 36), 1, Integer::sum);
        }
        System.out.println(tallies.entrySet().stream()
            .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
            .limit(10)
            .map(entry -> String.format("%s=%d", entry.getKey(), entry.getValue()))
            .collect(Collectors.joining(" ")));
    }
}
