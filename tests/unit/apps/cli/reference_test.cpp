#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/cli/console/completion.hpp"
#include "storage/base/log.hpp"
#include "tests/unit/apps/cli/transcript.hpp"

namespace meander {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The words of each use of the command in its example, up to a pipe or a redirection.
std::vector<std::vector<std::string>> uses_in_example(const command& subject) {
  std::vector<std::vector<std::string>> uses;
  const std::string start = "meander " + subject.name;
  for (std::size_t at = 0; (at = subject.example.find(start, at)) != std::string::npos; at += start.size()) {
    std::vector<std::string> words =
        typed_words(subject.example.substr(at, subject.example.find('\n', at) - at));
    words.erase(std::ranges::find_if(words,
                                     [](const auto& word) {
                                       return word == "|" || word == "&&" || word == ">" || word == "<";
                                     }),
                words.end());
    uses.emplace_back(words.begin() + 1, words.end());
  }
  return uses;
}

TEST(help, every_command_shows_an_example_that_it_accepts) {
  for (command each : all_commands()) {
    const transcript help = invoke({each.name, "--help"});
    EXPECT_EQ(help.status, exit_done);
    EXPECT_THAT(help.out, HasSubstr("Example:\n  " + each.example));
    each.run = [](const arguments& /*given*/) { return exit_done; };
    const auto uses = uses_in_example(each);
    EXPECT_THAT(uses, Not(IsEmpty())) << each.name;
    for (const auto& words : uses) EXPECT_TRUE(ends(invoke(words, {each}), exit_done, "")) << each.example;
  }
}

TEST(man_page, has_every_command_and_leaves_roff_nothing_to_interpret) {
  const std::string page = invoke({"man"}).out;
  for (const command& each : all_commands()) EXPECT_THAT(page, HasSubstr(".SS\n\\&meander " + each.name));
  EXPECT_THAT(page, HasSubstr("\\&meander tap rivers/weekly \\-\\-count 5\n"));
  EXPECT_THAT(page, Not(HasSubstr("await"))) << "a hidden flag";
}

std::vector<std::string> offered(const std::string& line) {
  std::vector<std::string> words;
  const auto cluster = [](const arguments& /*flags*/) { return sample_status(); };
  for (const completion& offer : complete(all_commands(), line, cluster)) words.push_back(offer.word);
  return words;
}

TEST(completion, offers_commands_flags_choices_and_the_clusters_names) {
  EXPECT_EQ(offered("meander ").size(), all_commands().size());
  EXPECT_THAT(offered("meander mi"), ElementsAre("migrate"));
  EXPECT_THAT(offered("meander help mi"), ElementsAre("migrate"));
  EXPECT_THAT(offered("meander node --log"), ElementsAre("--log-level", "--log-format"));
  EXPECT_THAT(offered("meander node --"), Not(Contains("--await-submit")));
  EXPECT_THAT(offered("meander node --log-format "), ElementsAre("text", "json"));
  EXPECT_THAT(offered("meander node --log-format=j"), ElementsAre("--log-format=json"));
  EXPECT_THAT(offered("meander stop "), ElementsAre("rivers"));
  EXPECT_THAT(offered("meander migrate --why 'it is slow' --json rivers/w"), ElementsAre("rivers/weekly"));
  EXPECT_THAT(offered("meander migrate rivers/weekly --to "), ElementsAre("a", "b", "c"));
  EXPECT_THAT(offered("meander fault pa"), ElementsAre("pause", "partition"));
}

TEST(completion, leaves_paths_and_nonsense_to_the_shell) {
  for (const char* line : {"", "meander", "meander run ", "meander certs tls ", "meander stop rivers ",
                           "meander nope ", "meander run --nope=", "meander run -- --="}) {
    EXPECT_THAT(offered(line), IsEmpty()) << line;
  }
}

TEST_F(client_commands, completion_asks_the_node_that_the_line_names) {
  const std::string line = "meander tap --at " + to_string(node.address()) + " rivers/h";
  EXPECT_EQ(invoke({"completion", "--line", line}).out, "rivers/high\tfilter\n");
}

TEST(types, lists_each_type_with_its_options) {
  EXPECT_THAT(invoke({"types", "filter"}).out,
              HasSubstr("filter: Keeps the records for which a condition is true\n  where"));
  EXPECT_TRUE(ends(invoke({"types", "fliter"}), exit_usage, "did you mean 'filter'"));
  const auto listed = nlohmann::json::parse(invoke({"types", "--json"}).out);
  ASSERT_GE(listed["components"].size(), 7);
  for (const auto& type : listed["components"]) {
    EXPECT_NE(type["summary"], "") << type["name"];
    for (const auto& option : type["options"]) EXPECT_NE(option["meaning"], "") << type["name"];
  }
  EXPECT_THAT(invoke({"types", "autoscale"}).out, HasSubstr("how busy the busiest task should be"));
}

std::string logged(log_format format) {
  set_log_level(log_level::warning);
  set_log_format(format, "a");
  testing::internal::CaptureStderr();
  log(log_level::info, "below the level");
  log(log_level::warning, "a \"cause\" of 100%v\nwith \xff", {{"job", "rivers"}});
  set_log_format(log_format::text);
  set_log_level(log_level::off);
  return testing::internal::GetCapturedStderr();
}

TEST(log, a_message_is_one_line_of_text) {
  EXPECT_THAT(logged(log_format::text), testing::EndsWith("Z warning: a \"cause\" of 100%v\\x0awith \xff\n"));
}

TEST(log, a_message_is_one_object_with_its_level_and_fields) {
  auto line = nlohmann::json::parse(logged(log_format::json));
  EXPECT_THAT(line["time"].get<std::string>(), testing::MatchesRegex("[-0-9]{10}T[:.0-9]{12}Z"));
  line.erase("time");
  EXPECT_EQ(
      line,
      nlohmann::json::parse(
          R"({"level": "warning", "node": "a", "job": "rivers", "message": "a \"cause\" of 100%v\nwith \ufffd"})"));
}

}  // namespace
}  // namespace meander
