import java.io.File;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.apache.flink.util.Collector;

/**
 * Times a Flink SQL query over generated tables, in a cluster inside this process.
 *
 * <p>Its argument is the plan that nexmark.py writes. It prints a line of JSON: the rows put out, and the
 * seconds that the second half of the input took.
 */
class NexmarkFlink {
  /** Shared by all tasks of the running query. */
  static Progress progress;

  static final class Progress {
    final AtomicLong rows = new AtomicLong();
    private final long rounds;
    private long generated;
    private long halfwayNs;
    private long endNs;

    Progress(long rounds) {
      this.rounds = rounds;
    }

    synchronized void generating(long more) {
      if (generated <= rounds / 2 && generated + more > rounds / 2) {
        halfwayNs = System.nanoTime();
      }
      generated += more;
    }

    synchronized void sinkEnded(long itsRows) {
      rows.addAndGet(itsRows);
      endNs = System.nanoTime();
    }

    synchronized double seconds() {
      return (endNs - halfwayNs) / 1e9;
    }
  }

  /**
   * A sequence gives each of two tasks one half of its range. This turns the halves into the even and the odd
   * numbers, so that both tasks cover the same event time.
   */
  static final class Interleave implements MapFunction<Long, Long> {
    private static final int REPORT_EVERY = 16;
    private final long half;
    private long seen;

    Interleave(long count) {
      half = (count + 1) / 2;
    }

    @Override
    public Long map(Long index) {
      if (seen++ % REPORT_EVERY == 0) {
        progress.generating(REPORT_EVERY);
      }
      return index < half ? 2 * index : 2 * (index - half) + 1;
    }
  }

  /** A table's share of each round. All tables come from one source, so none runs ahead in event time. */
  static final class Numbers implements FlatMapFunction<Long, Long> {
    private final int perRound;

    Numbers(int perRound) {
      this.perRound = perRound;
    }

    @Override
    public void flatMap(Long round, Collector<Long> out) {
      for (int place = 0; place < perRound; place++) {
        out.collect(round * perRound + place);
      }
    }
  }

  static final class CountRows implements Sink<RowData> {
    @Override
    public SinkWriter<RowData> createWriter(WriterInitContext context) {
      return new SinkWriter<>() {
        private long rows;

        @Override
        public void write(RowData row, Context context) {
          rows++;
        }

        @Override
        public void flush(boolean endOfInput) {
          if (endOfInput) {
            progress.sinkEnded(rows);
            rows = 0;
          }
        }

        @Override
        public void close() {}
      };
    }
  }

  static void run(JsonNode query, Configuration settings) throws Exception {
    var streams = StreamExecutionEnvironment.getExecutionEnvironment(settings);
    var tables = StreamTableEnvironment.create(streams);
    long count = query.get("rounds").asLong();
    var rounds = streams.fromSequence(0, count - 1).map(new Interleave(count));
    for (JsonNode table : query.get("tables")) {
      var schema = Schema.newBuilder().column("f0", "BIGINT NOT NULL");
      table.get("columns").fields().forEachRemaining(
          column -> schema.columnByExpression(column.getKey(), column.getValue().asText()));
      if (table.hasNonNull("watermark")) {
        schema.watermark("ts", table.get("watermark").asText());
      }
      var numbers = rounds.flatMap(new Numbers(table.get("per_round").asInt()));
      tables.createTemporaryView(table.get("name").asText(), numbers, schema.build());
    }
    var result = tables.sqlQuery(query.get("sql").asText());
    // In Flink's internal form, so that no row is converted only to be counted.
    var rowType = DataTypeUtils.toInternalDataType(result.getResolvedSchema().toSourceRowDataType());
    tables.<RowData>toDataStream(result, rowType).sinkTo(new CountRows());
    progress = new Progress(count);
    streams.execute();
  }

  public static void main(String[] arguments) throws Exception {
    var json = new ObjectMapper();
    JsonNode plan = json.readTree(new File(arguments[0]));
    var settings = new Configuration();
    plan.get("settings").fields().forEachRemaining(
        setting -> settings.setString(setting.getKey(), setting.getValue().asText()));
    run(plan, settings);
    System.out.println(json.writeValueAsString(
        Map.of("query", plan.get("name"), "rows", progress.rows.get(), "seconds", progress.seconds())));
  }
}
