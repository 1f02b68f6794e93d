import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import org.apache.kafka.common.security.ssl.SslPrincipalMapper;

/** For each line, a certificate in base 64 and then mapping rules, prints the principal that Kafka gives. */
public class Principals {
  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = input.readLine()) != null; ) {
      var fields = line.split(" ", 2);
      var bytes = new ByteArrayInputStream(Base64.getDecoder().decode(fields[0]));
      var certificate = (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(bytes);
      var subject = certificate.getSubjectX500Principal().getName();
      try {
        output.println("User:" + SslPrincipalMapper.fromRules(fields[1]).getName(subject));
      } catch (java.io.IOException noRuleMatches) {
        output.println("none");
      }
    }
  }
}
