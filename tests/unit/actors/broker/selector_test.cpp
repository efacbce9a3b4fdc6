#include "actors/broker/matching/selector.hpp"

#include <gmock/gmock.h>

#include "actors/broker/matching/event.hpp"
#include "tests/support/messages.hpp"
#include "tests/unit/actors/broker/random_selectors.hpp"

namespace meander {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

bool selects(std::string_view text, std::string_view event) {
  arena memory;
  return selector::parse(text).matches(parse_event(event, memory));
}

bool covers(std::string_view wide, std::string_view narrow) {
  return selector::parse(wide).covers(selector::parse(narrow));
}

std::string mistake_in(const std::string& text) {
  return test::error_of<expression_error>([&] { selector::parse(text); });
}

TEST(selector, treats_what_cannot_be_evaluated_as_unknown) {
  EXPECT_TRUE(selects("mag > 4 OR net = 'us'", R"({"mag":"n/a","net":"us"})"));
  EXPECT_FALSE(selects("mag > 4", R"({"mag":"n/a"})"));
  EXPECT_FALSE(selects("NOT mag > 4", R"({"mag":"n/a"})"));
  EXPECT_FALSE(selects("1 / n IS NULL OR 1 / n IS NOT NULL", R"({"n":0})"));
}

TEST(selector, tells_long_numbers_apart) {
  EXPECT_TRUE(selects("wei > 25000000000000000000", R"({"wei":25000000000000000001})"));
  EXPECT_FALSE(selects("wei = 25000000000000000002", R"({"wei":25000000000000000001})"));
}

TEST(selector, compares_a_timestamp_with_text_as_a_time) {
  EXPECT_TRUE(selects("CAST(at AS TIMESTAMP) = '2017-01-05'", R"({"at":"2017-01-05T01:00:00+01:00"})"));
}

TEST(selector, blank_text_selects_everything) {
  EXPECT_TRUE(selects("", "{}"));
  EXPECT_TRUE(selects(" ", "{}"));
}

TEST(selector, reads_the_last_of_two_members_with_one_name) {
  EXPECT_TRUE(selects("a = 2", R"({"a":1,"a":2})"));
}

TEST(selector, points_at_the_column_of_a_mistake) {
  EXPECT_THAT(mistake_in("mag >= AND x"), HasSubstr("column 8: expected a value"));
  EXPECT_THAT(mistake_in("a = 1 AND mag + 1"), HasSubstr("column 15: expected a condition"));
  EXPECT_THAT(mistake_in("s LIKE 234"), HasSubstr("column 8: expected text"));
  EXPECT_THAT(mistake_in("'us'"), HasSubstr("column 1: expected a condition"));
  EXPECT_THAT(mistake_in("FALSE AND regexp_like(s, '(')"), HasSubstr("column 26"));
  EXPECT_THAT(mistake_in("é = '\xff'"), HasSubstr("column 6: the selector is not valid UTF-8"));
}

TEST(selector, has_limits_of_size_and_nesting) {
  EXPECT_THAT(mistake_in(std::string(65536 + 1, ' ')), HasSubstr("longer than 65536 bytes"));
  EXPECT_THAT(mistake_in(std::string(30'000, '(')), HasSubstr("nested more than 128 deep"));
}

TEST(event, is_one_object_within_the_limits) {
  const auto nested = [](std::size_t depth) {
    return "{\"a\":" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  const auto sized = [](std::size_t bytes) { return "{\"a\":\"" + std::string(bytes - 8, 'x') + "\"}"; };
  EXPECT_NO_THROW(check_event(nested(max_event_depth)));
  EXPECT_NO_THROW(check_event(sized(max_event_bytes)));
  const std::pair<std::string, std::string> refusals[] = {{nested(max_event_depth + 1), "more than 64 deep"},
                                                          {nested(100'000), "too deep"},
                                                          {sized(max_event_bytes + 1), "longer than 1 MiB"},
                                                          {"[1]", "a JSON object, not an array"},
                                                          {"{\n}", "one line"},
                                                          {"{} {}", "malformed JSON"},
                                                          {"{\"a\":\"\xff\"}", "UTF-8"}};
  for (const auto& each : refusals) {
    EXPECT_THAT([&] { check_event(each.first); }, ThrowsMessage<record_error>(HasSubstr(each.second)));
  }
}

TEST(selector, agrees_with_a_filter_on_every_event_that_the_filter_can_evaluate) {
  std::size_t outcomes[2] = {};
  for (unsigned seed = 0; seed < 1000; ++seed) {
    selector_dice dice(seed);
    const std::string text = dice.draw(3).text;
    const expression filter = expression::parse(text);
    const selector tested = selector::parse(text);
    for (int count = 0; count < 10; ++count) {
      arena memory;
      const std::string line = dice.event();
      const value event = parse_event(line, memory);
      try {
        const bool kept = evaluate_plainly(filter, event) == true;
        ASSERT_EQ(tested.matches(event), kept) << "seed " << seed << ": " << text << " on " << line;
        ++outcomes[kept ? 1 : 0];
      } catch (const record_error&) {
      }
    }
  }
  EXPECT_GT(std::min(outcomes[0], outcomes[1]), 1500U);
}

TEST(covering, sees_the_everyday_cases_and_not_their_reverse) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "a = 1"},
      {"mag >= 4", "mag > 4.5 AND net = 'us'"},
      {"mag >= 4", "mag > 4"},
      {"a BETWEEN 1 AND 9", "a > 2 AND a < 5"},
      {"a = 1 OR a = 2 OR a = 3", "a IN (3.0, 1)"},
      {"a <> 1", "NOT a <= 1"},
      {"s LIKE 'ab%'", "s LIKE 'abc_d'"},
      {"starts_with(s, 'ab')", "s = 'abc'"},
      {"p.x IS NOT NULL", "p['x'] = 1"},
      {"n % 10 < 5", "n%10 = 3"},
      {"contains(s, 'x') OR b = 2", "CONTAINS(s,'x') AND c = 3"},
      {"(a = 1 AND b > 0) OR c = 1", "(a = 1 AND b = 2) OR (c = 1 AND d = 1)"}};
  for (const auto& [wide, narrow] : cases) {
    EXPECT_TRUE(covers(wide, narrow)) << wide << " over " << narrow;
    EXPECT_FALSE(covers(narrow, wide)) << narrow << " over " << wide;
  }
  EXPECT_FALSE(covers("n / 2 = 1", "n / 2.0 = 1"));
}

TEST(covering, is_never_wrong_on_random_events) {
  std::size_t confirmed = 0;
  for (unsigned seed = 0; seed < 10; ++seed) {
    selector_dice dice(seed);
    arena memory;
    std::vector<value> events;
    while (events.size() < 64) events.push_back(parse_event(dice.event(), memory));
    std::vector<std::pair<selector, std::uint64_t>> drawn;
    while (drawn.size() < 120) {
      const drawn_selector next = dice.draw(static_cast<int>(dice.below(3)));
      std::uint64_t matched = 0;
      for (const value event : events) matched = matched << 1 | (truth_of(next, event) == true ? 1 : 0);
      drawn.emplace_back(selector::parse(next.text), matched);
    }
    for (const auto& [wide, wide_events] : drawn) {
      for (const auto& [narrow, narrow_events] : drawn) {
        if (wide.text() == narrow.text() || !wide.covers(narrow)) continue;
        ASSERT_EQ(narrow_events & ~wide_events, 0U)
            << "seed " << seed << ": " << wide.text() << " over " << narrow.text();
        confirmed += narrow_events != 0 ? 1 : 0;
      }
    }
  }
  EXPECT_GT(confirmed, 1000U);
}

}  // namespace
}  // namespace meander
