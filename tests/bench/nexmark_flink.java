import java.io.File;
import java.util.ArrayList;
import java.util.List;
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
 * Times Flink SQL queries over generated tables, one after another, in a cluster inside this process.
 *
 * <p>Its argument is the plan that nexmark.py writes. For each query it prints a line of JSON: the rows put
 * out, and the seconds that each part of the input took.
 */
class NexmarkFlink {
  /** Shared by all tasks of the running query. */
  static Progress progress;

  static final class Progress {
    final AtomicLong rows = new AtomicLong();
    private final long rounds;
    private final int parts;
    private final List<Long> startsNs = new ArrayList<>();
    private long generated;
    private long endNs;

    Progress(long rounds, int parts) {
      this.rounds = rounds;
      this.parts = parts;
    }

    synchronized void generating(long more) {
      if (startsNs.size() < parts && generated >= rounds * startsNs.size() / parts) {
        startsNs.add(System.nanoTime());
      }
      generated += more;
    }

    synchronized void sinkEnded(long itsRows) {
      rows.addAndGet(itsRows);
      endNs = System.nanoTime();
    }

    synchronized List<Double> seconds() {
      var seconds = new ArrayList<Double>();
      for (int part = 0; part < parts; part++) {
        seconds.add(((part + 1 < parts ? startsNs.get(part + 1) : endNs) - startsNs.get(part)) / 1e9);
      }
      return seconds;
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

  static void run(JsonNode query, Configuration settings, int parts) throws Exception {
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
    progress = new Progress(count, parts);
    streams.execute();
  }

  public static void main(String[] arguments) throws Exception {
    var json = new ObjectMapper();
    JsonNode plan = json.readTree(new File(arguments[0]));
    var settings = new Configuration();
    plan.get("settings").fields().forEachRemaining(
        setting -> settings.setString(setting.getKey(), setting.getValue().asText()));
    for (JsonNode query : plan.get("queries")) {
      run(query, settings, plan.get("parts").asInt());
      System.out.println(json.writeValueAsString(
          Map.of("query", query.get("name"), "rows", progress.rows.get(), "seconds", progress.seconds())));
      // The next query should not pay for this one's garbage.
      System.gc();
    }
  }
}
