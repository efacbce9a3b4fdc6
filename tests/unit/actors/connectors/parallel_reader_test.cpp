// Parsing ahead must show in nothing that a reader gives.

#include "actors/connectors/file/parallel_reader.hpp"

#include <random>

#include "actors/connectors/saved_bytes.hpp"
#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

struct parallel_case {
  std::string bytes;
  input_hints hints;
  std::string time = R"({"time": "t"})";
};

struct saved_reading {
  static constexpr std::uint64_t version = 1;

  text_input::mark position;
  reading_state state;

  void serialize(auto& archive) { archive(position, state); }
};

record_reader open_case(const parallel_case& input, const time_reader& time) {
  text_input text(byte_input(input.bytes, true), input.hints.encoding);
  const input_sample whole = take_sample(text);
  // So that later lines can settle what it leaves open.
  const input_sample sample{whole.text.substr(0, 300), false, whole.decoder};
  reading_state state{.layout = detect_layout(sample, input.hints)};
  if (state.layout.format == file_format::csv) detect_column_types(sample, input.hints, state.layout);
  const bool is_timed = state.layout.format != file_format::lines;
  return {std::move(text), state, input.hints, is_timed ? std::optional(time) : std::nullopt};
}

/// All that can be seen of the next read.
std::string next_read(auto& reader, std::size_t limit, const time_reader& time, bool& has_ended) {
  source_output out;
  try {
    reader.read(limit, out);
  } catch (const fatal_error& error) {
    has_ended = true;
    return error.what();
  }
  has_ended = out.finished;
  std::string seen = json_lines(out.rows) + (out.finished ? "finished" : "");
  for (const std::uint64_t place : out.places) seen += ' ' + std::to_string(place);
  for (const timestamp each : out.times) seen += ' ' + std::to_string(each);
  for (const auto& bad : out.rejected) seen += std::to_string(bad.place) + bad.reason + bad.original;
  return seen + to_saved_bytes(saved_reading{reader.position(), reader.state()}) + time.history()->save();
}

/// Returns the percentage of the chunks that were parsed ahead.
std::uint64_t compare_readers(const parallel_case& input, std::size_t limit,
                              std::mt19937* varies_limit = nullptr) {
  time_reader serial_time = time_reader::from(options_of(input.time)).value();
  time_reader parallel_time = serial_time;
  serial_time.start_history()->find_order = [] { return date_order::day_first; };
  parallel_time.start_history()->find_order = serial_time.history()->find_order;
  record_reader serial = open_case(input, serial_time);
  parallel_reader parallel(open_case(input, parallel_time),
                           {.pieces = 3, .piece_bytes = 3000, .least_limit = 1, .serial_bytes = 16});
  std::uint64_t chunks = 0;
  for (bool has_ended = false; !has_ended && !testing::Test::HasFailure(); ++chunks) {
    if (varies_limit != nullptr && (*varies_limit)() % 20 == 0) limit = 1 + (*varies_limit)() % 40;
    const std::string actual = next_read(parallel, limit, parallel_time, has_ended);
    EXPECT_EQ(actual, next_read(serial, limit, serial_time, has_ended)) << "chunk " << chunks;
  }
  return 100 * parallel.parsed_ahead() / chunks;
}

/// About one line in `odd_every` is not what the cutter or the last state would have it.
parallel_case random_case(unsigned seed, unsigned odd_every) {
  std::mt19937 random(seed);
  const std::array formats{file_format::csv, file_format::csv, file_format::jsonl, file_format::json,
                           file_format::lines};
  const file_format format = formats[seed % formats.size()];
  const unsigned spelling = seed / formats.size() % 4;
  const bool is_csv = format == file_format::csv;
  const std::string line_end = random() % 3 == 0 ? "\r\n" : "\n";
  parallel_case made{is_csv                        ? "t,n,later,note" + line_end
                     : format == file_format::json ? "["
                                                   : "",
                     {.format = format, .max_record_bytes = 400}};
  made.hints.skims = format != file_format::lines && random() % 3 == 0;
  if (random() % 4 == 0) made.hints.encoding = "windows-1252";
  if (spelling == 2) made.time = R"({"time": "t", "timezone": "Europe/Paris"})";
  const std::vector<std::string> notes{"x", "é", R"("a,""b""")", "\"two\nlines\"", "5\" nail", ""};
  const std::vector<std::string> odd{
      "\"",      "1,2",    "\"\",,,",         "\xFF", "{", R"({"t": 1, "u": 2})", std::string(500, 'z'),
      "1,x,2,y", "\"a\"b", "2017-01-05,1,7,y"};
  for (std::int64_t line = 0; line < 1500; ++line) {
    // Through the night in which the clocks go back.
    const timestamp at = 1'698'530'000'000 + line * 20'000;
    const std::string iso = format_time(at);
    const std::string time = spelling == 0   ? iso
                             : spelling == 1 ? std::to_string(at)
                             : spelling == 2 ? format_time(at - (line > 900 ? 3'600'000 : 0)).substr(0, 19)
                             : line < 700    ? "05/05/2017"
                                             : "0" + std::to_string(1 + line % 9) + "/03/2017";
    const std::string number = std::to_string(random() % 5000);
    if (is_csv) {
      made.bytes += time + ',' + number + ",," + notes[line < 10 ? 0 : random() % notes.size()];
    } else {
      made.bytes += (spelling == 1 ? "{\"t\":" + time : R"({"t":")" + time + '"') + ",\"n\":" + number + '}';
    }
    made.bytes += (format == file_format::json ? "," : "") + line_end;
    if (line > 10 && random() % 50 == 0) made.bytes += (is_csv && line % 2 == 0 ? ",,," : "") + line_end;
    if (line > 10 && random() % odd_every == 0) made.bytes += odd[random() % odd.size()] + line_end;
  }
  if (random() % 4 == 0) made.bytes = gzipped(made.bytes);
  return made;
}

TEST(parallel_reader, parses_most_of_a_well_formed_file_ahead) {
  for (unsigned seed = 0; seed < 40; ++seed)
    EXPECT_GT(compare_readers(random_case(seed, UINT_MAX), 16), 60U) << seed;
}

TEST(parallel_reader, reads_any_file_as_one_thread_does) {
  std::uint64_t percentages = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    percentages += compare_readers(random_case(seed, seed % 3 == 0 ? 20 : 300), 1 + random() % 40, &random);
  }
  EXPECT_GT(percentages / 120, 20U);
}

TEST(parallel_reader, ends_a_chunk_of_long_lines_at_the_same_byte) {
  parallel_case input{.hints = {.format = file_format::jsonl}};
  for (int line = 0; line < 1500; ++line)
    input.bytes += R"({"t": "2017-01-05", "s": ")" + std::string(3000 + line, 'x') + "\"}\n";
  for (const bool skims : {false, true}) {
    input.hints.skims = skims;
    EXPECT_GT(compare_readers(input, 8192), 50U);
  }
}

TEST(parallel_reader, gives_the_records_before_damage_first) {
  parallel_case input{.hints = {.format = file_format::jsonl}};
  constexpr std::size_t lines = 6000;
  for (std::size_t line = 0; line < lines; ++line)
    input.bytes += R"({"t": "2017-01-05", "s": ")" + std::string(line % 200, 'x') + "\"}\n";
  input.bytes = gzipped(input.bytes);
  input.bytes.resize(input.bytes.size() - 4);
  parallel_reader reader({text_input(byte_input(input.bytes, true), ""),
                          {.layout = {.format = file_format::jsonl}},
                          input.hints,
                          std::nullopt},
                         {.pieces = 3, .piece_bytes = 200'000, .least_limit = 1, .serial_bytes = 16});
  std::size_t read = 0;
  const std::string error = error_of([&] {
    for (source_output out; !out.finished; read += out.places.size()) reader.read(99, out = {});
  });
  EXPECT_TRUE(mentions(error, "end is missing"));
  EXPECT_EQ(read, lines - lines % 99);
  EXPECT_GT(reader.parsed_ahead(), 50U);
}

}  // namespace
}  // namespace meander::test
