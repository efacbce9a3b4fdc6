#include "apps/forms/job_file.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>

#include <gtest/gtest.h>
#include <meander/error.hpp>

#include "tests/support/messages.hpp"

namespace meander {
namespace {

const std::string rivers = R"(job: rivers
components:
  gauges: {type: file_source, path: gauges.csv}
  weekly:
    type: aggregate
    input:
      - gauges
    window: {size: 7d}
)";

options parse(std::string_view text, const std::vector<std::string>& overrides = {}) {
  return parse_job(text, "rivers.yaml", "/jobs", overrides).root;
}

void expect_refusal(const std::string& text, const std::string& start,
                    const std::vector<std::string>& overrides = {}) {
  EXPECT_TRUE(test::begins(test::error_of<job_error>([&] { parse(text, overrides); }), start));
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(job_file, every_part_knows_its_line) {
  const options weekly = parse(rivers)["components"]["weekly"];
  EXPECT_EQ(weekly.place(), "rivers.yaml:4");
  EXPECT_EQ(weekly["input"].place(), "rivers.yaml:6");
  EXPECT_EQ(weekly["input"].items().at(0).place(), "rivers.yaml:7");
  EXPECT_EQ(weekly["window"]["size"].place(), "rivers.yaml:8");
  EXPECT_EQ(weekly["window"]["size"].text(), "7d");
}

TEST(job_file, reads_text_however_it_was_saved) {
  const std::u16string wide = u"\uFEFFa: 1\r\nb: é水🌊\r\n";
  for (const std::string& bytes :
       {std::string("\xEF\xBB\xBF"
                    "a: 1\r\nb: é水🌊\r\n"),
        std::string("a: 1\rb: é水🌊"), std::string("a: {\tx: 1}\nb:\té水🌊\n\t\n"),
        std::string("{\"a\": 1,\n\t\"b\": \"é水🌊\"}"), std::string("--- # one\nb: é水🌊\n---\n"),
        as_utf16(wide, false), as_utf16(wide, true)}) {
    const options b = parse(bytes)["b"];
    EXPECT_EQ(b.text(), "é水🌊");
    EXPECT_EQ(b.place(), "rivers.yaml:2");
  }
}

TEST(job_file, text_stays_text) {
  const options root = parse("é: 01613900\nb: no\nc: NULL\nd: null\ne:\nNULLS: 1.50\nf: |\n  x\n");
  EXPECT_EQ(root["é"].text(), "01613900");
  EXPECT_EQ(root["b"].text(), "no");
  EXPECT_EQ(root["c"].text(), "NULL");
  EXPECT_FALSE(root["d"]);
  EXPECT_FALSE(root["e"]);
  EXPECT_EQ(root["f"].text(), "x\n");
}

TEST(job_file, expands_aliases_and_merge_keys) {
  const options root = parse("a: &base {x: 1, y: 2}\nb: *base\nc: {x: 3, <<: *base}\nd: {<<: [*base], y: 4}");
  EXPECT_EQ(root["b"]["y"].text(), "2");
  EXPECT_EQ(root["c"]["x"].text() + root["c"]["y"].text(), "32");
  EXPECT_EQ(root["d"]["x"].text() + root["d"]["y"].text(), "14");
}

TEST(job_file, refuses_bad_yaml_by_line) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "1: the job file is empty"},
      {"# later\n---\n", "1: the job file is empty"},
      {"site,date\n1,2\n", "1: a job is a map"},
      {"a: 1\nb:\n\tc: 2\n", "3: the line is indented with a tab"},
      {"a:\n  b: 1\n\tc: 2\n", "3: the line is indented with a tab"},
      {"a: 1\nb: 2\na: 3\n", "3: the key 'a' is given twice, first at rivers.yaml:1"},
      {"a: 1\n---\nb: 2\n", "3: a second YAML document"},
      {"a: 1\nb: \"open\nc: 2\n", "2: a quotation is never closed"},
      {"a: 1\nb: {c: 1\n", "2: not valid YAML"},
      {"a: 1\nb: c: d\n", "2: not valid YAML"},
      {"a: 1\nb: *nowhere\n", "2: not valid YAML"},
      {",", "1: not valid YAML"},
      {"a: 1\nb: !done\n", "2: unknown YAML tag '!done'"},
      {"a: 1\n[b]: 2\n", "2: a key must be a name"},
      {"a: &a [1, *a]\n", "1: an alias refers to a value that contains it"},
      {"a: {<<: 1}\n", "1: '<<' takes a map"},
      {"a: 1\nb: \xCF\xF0\xE8\xE2\xE5\xF2\n", "2: the text is not UTF-8; save it as UTF-8"},
      {"a: 1\nb: \x01\n", "2: found the control character 1"},
      {"a: " + std::string(5000, '['), "1: values nest more than 16 deep"},
      {std::string(300, 'k') + ": 1", "1: a key is longer than 256 bytes"},
      {std::string(max_job_file_bytes + 1, '#'), "1: a job file has at most 1 MiB"},
  };
  for (const auto& [text, message] : cases) expect_refusal(text, "rivers.yaml:" + message);
}

TEST(job_file, bounds_what_aliases_expand_to) {
  std::string wide = "a0: &a0 x\n";
  std::string deep = wide;
  for (int level = 1; level < 30; ++level) {
    const std::string entry = "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    const std::string alias = "*a" + std::to_string(level - 1) + ", ";
    wide += entry;
    for (int i = 0; i < 10; ++i) wide += alias;
    wide += "]\n";
    deep.append(entry).append(alias).append("]\n");
  }
  expect_refusal(wide, "rivers.yaml:6: with its aliases expanded");
  expect_refusal(deep, "rivers.yaml:17: values nest");
}

TEST(job_file, a_garbled_file_is_read_or_refused_by_line) {
  std::mt19937 random(7);
  const std::string_view marks = "{}[],:-&*!|>'\"#%?\t\n ";
  for (int round = 0; round < 500; ++round) {
    std::string text = rivers;
    for (int i = 0; i < 3; ++i) text[random() % text.size()] = marks[random() % marks.size()];
    const std::string error = test::error_of<job_error>([&] { parse(text); });
    EXPECT_TRUE(error == "nothing was thrown" || error.starts_with("rivers.yaml:")) << error << '\n' << text;
  }
}

TEST(job_file, overrides_replace_add_and_remove) {
  const options root = parse(rivers, {"weekly.tasks=4", "weekly.window.size=1d", "checkpoint_interval=100ms",
                                      "weekly.key=[site, day]", "gauges.path=", "gauges.types.site=text"});
  const options weekly = root["components"]["weekly"];
  EXPECT_EQ(weekly["tasks"].integer(), 4);
  EXPECT_EQ(weekly["tasks"].place(), "--set weekly.tasks");
  EXPECT_EQ(weekly.place(), "rivers.yaml:4");
  EXPECT_EQ(weekly["window"]["size"].text(), "1d");
  EXPECT_EQ(weekly["key"].items().at(1).place(), "--set weekly.key");
  EXPECT_EQ(root["checkpoint_interval"].text(), "100ms");
  EXPECT_FALSE(root["components"]["gauges"]["path"]);
  EXPECT_EQ(root["components"]["gauges"]["types"]["site"].text(), "text");
}

TEST(job_file, an_override_keeps_an_expression_as_text) {
  for (const std::string text : {"a = 'x: #1'", "\"Flow (m3/s)\" > 5", "'abc'", "-", "*.csv", "[ab].csv"}) {
    EXPECT_EQ(parse(rivers, {"weekly.where=" + text})["components"]["weekly"]["where"].text(), text);
  }
}

TEST(job_file, refuses_bad_overrides) {
  expect_refusal(rivers, "--set weakly.tasks: unknown component 'weakly'; did you mean 'weekly'?",
                 {"weakly.tasks=4"});
  expect_refusal(rivers, "--set weekly.tasks: expected COMPONENT.OPTION=VALUE", {"weekly.tasks"});
  expect_refusal(rivers, "--set weekly.: expected COMPONENT.OPTION=VALUE", {"weekly.=1"});
  expect_refusal(rivers, "--set weekly.key: not valid YAML", {"weekly.key=[a, {b]"});
}

TEST(job_file, reads_a_file_and_names_it_as_given) {
  std::string folder = testing::TempDir() + "job_file_XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/./rivers.yaml";
  EXPECT_EQ(test::error_of<job_error>([&] { read_job_file(path); }),
            path + ": cannot read the job file: No such file or directory");
  EXPECT_EQ(test::error_of<job_error>([&] { read_job_file(folder); }),
            folder + ": this is a folder, not a job file");

  std::ofstream(path) << rivers;
  const job_description job = read_job_file(path);
  EXPECT_EQ(job.root["job"].place(), path + ":1");
  EXPECT_TRUE(job.folder.starts_with('/') && job.folder.ends_with(folder.substr(folder.rfind('/'))));
  std::remove(path.c_str());
  ::rmdir(folder.c_str());
}

}  // namespace
}  // namespace meander
