import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.RequestUtils;

/** Answers with kafka-clients' own codecs. A line in is an id and a list of questions; a line out, the id and the answers. */
public class MessageOracle {
  private static final ObjectMapper JSON = new ObjectMapper().enable(JsonParser.Feature.ALLOW_COMMENTS);

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] parts = line.split(" ", 2);
      List<Object> answers = new ArrayList<>();
      for (JsonNode question : JSON.readTree(parts[1])) answers.add(answer(question));
      System.out.println(parts[0] + " " + JSON.writeValueAsString(answers));
    }
  }

  private static Object answer(JsonNode question) throws Exception {
    var api = ApiMessageType.fromApiKey(question.get("key").shortValue());
    boolean isRequest = question.get("side").asText().equals("request");
    try {
      return question.has("body") ? transcode(api, isRequest, question) : definition(api, isRequest);
    } catch (InvocationTargetException refusal) {
      return Map.of("refusal", refusal.getCause().toString());
    } catch (RuntimeException refusal) {
      return Map.of("refusal", refusal.toString());
    }
  }

  /** The jar carries the definitions from which its codecs were generated. */
  private static JsonNode definition(ApiMessageType api, boolean isRequest) throws Exception {
    String path = "/common/message/" + api.name + (isRequest ? "Request" : "Response") + ".json";
    return JSON.readTree(ApiMessageType.class.getResourceAsStream(path));
  }

  private static Object transcode(ApiMessageType api, boolean isRequest, JsonNode question) throws Exception {
    short version = question.get("version").shortValue();
    short headerVersion = isRequest ? api.requestHeaderVersion(version) : api.responseHeaderVersion(version);
    int correlationId = question.get("correlationId").intValue();
    Message header = isRequest
        ? new RequestHeaderData()
            .setRequestApiKey(api.apiKey())
            .setRequestApiVersion(version)
            .setCorrelationId(correlationId)
            .setClientId(question.get("clientId").textValue())
        : new ResponseHeaderData().setCorrelationId(correlationId);

    Message readBack = isRequest ? api.newRequest() : api.newResponse();
    Message body = (Message) Class.forName(readBack.getClass().getName() + "JsonConverter")
        .getMethod("read", JsonNode.class, short.class)
        .invoke(null, question.get("body"), version);
    ByteBuffer frame = RequestUtils.serialize(header, headerVersion, body, version);

    var reader = new ByteBufferAccessor(frame.duplicate());
    header.read(reader, headerVersion);
    readBack.read(reader, version);

    if (headerVersion >= (isRequest ? 2 : 1)) addUnknownTags(header, JSON.createObjectNode());
    if (api.requestHeaderVersion(version) >= 2) addUnknownTags(body, question.get("body"));
    return Map.of(
        "frame", MessageUtil.byteBufferToArray(frame),
        "frameWithUnknownTags", MessageUtil.byteBufferToArray(RequestUtils.serialize(header, headerVersion, body, version)),
        "read", plain(readBack));
  }

  /** To every struct that the version has, which are those that were given. */
  private static void addUnknownTags(Object value, JsonNode given) throws Exception {
    if (given == null) return;
    if (value instanceof Message message) {
      message.unknownTaggedFields().add(new RawTaggedField(90, new byte[0]));
      message.unknownTaggedFields().add(new RawTaggedField(300, new byte[] {-1, 2, -3}));
      for (var field : fieldsOf(message).entrySet()) addUnknownTags(field.getValue(), given.get(field.getKey()));
    } else if (value instanceof Iterable<?> elements) {
      int index = 0;
      for (Object element : elements) addUnknownTags(element, given.get(index++));
    }
  }

  /** The JSON converters write neither records nor the fields that a version lacks, so this goes round them. */
  private static Object plain(Object value) throws Exception {
    if (value instanceof Long || value instanceof Uuid) return value.toString();
    if (value instanceof MemoryRecords records) return plain(records.buffer());
    if (value instanceof ByteBuffer bytes) return MessageUtil.byteBufferToArray(bytes);
    if (value instanceof Message message) {
      Map<String, Object> fields = fieldsOf(message);
      for (var field : fields.entrySet()) field.setValue(plain(field.getValue()));
      return fields;
    }
    if (value instanceof Iterable<?> elements) {
      List<Object> list = new ArrayList<>();
      for (Object element : elements) list.add(plain(element));
      return list;
    }
    return value;
  }

  /** A generated class keeps its own bookkeeping private, and its message fields not. */
  private static Map<String, Object> fieldsOf(Message message) throws Exception {
    Map<String, Object> fields = new LinkedHashMap<>();
    for (Field field : message.getClass().getDeclaredFields()) {
      if (Modifier.isStatic(field.getModifiers()) || Modifier.isPrivate(field.getModifiers())) continue;
      field.setAccessible(true);
      fields.put(field.getName(), field.get(message));
    }
    return fields;
  }
}
