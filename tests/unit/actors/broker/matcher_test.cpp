#include "actors/broker/matching/matcher.hpp"

#include <gmock/gmock.h>

#include <map>

#include "actors/broker/matching/clauses.hpp"
#include "actors/broker/matching/event.hpp"
#include "tests/unit/actors/broker/random_selectors.hpp"

namespace meander {
namespace {

using ids = std::vector<matcher::id>;
using std::to_string;

ids matches_of(matcher& index, const std::string& event) {
  arena memory;
  ids found;
  index.match(parse_event(event, memory), found);
  std::ranges::sort(found);
  EXPECT_EQ(index.matches_any(parse_event(event, memory)), !found.empty());
  return found;
}

void change_at_random(selector_dice& dice, matcher& index, std::map<matcher::id, drawn_selector>& present,
                      bool growing) {
  const matcher::id name = dice.below(200);
  if (dice.below(10) < (growing ? 1U : 9U)) {
    EXPECT_EQ(index.remove(name), present.erase(name) == 1);
  } else {
    present[name] = dice.draw(static_cast<int>(dice.below(4)));
    index.add(name, selector::parse(present[name].text));
  }
}

TEST(matcher, agrees_with_plain_evaluation_while_selectors_come_and_go) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    selector_dice dice(seed);
    matcher index;
    std::map<matcher::id, drawn_selector> present;
    for (int round = 0; round < 800; ++round) {
      change_at_random(dice, index, present, round < 400);
      if (round % 16 != 0) continue;
      arena memory;
      const std::string line = dice.event();
      const value event = parse_event(line, memory);
      ids expected;
      for (const auto& [name, drawn] : present) {
        if (truth_of(drawn, event) == true) expected.push_back(name);
      }
      ASSERT_EQ(matches_of(index, line), expected) << "seed " << seed << ": " << line;
    }
    EXPECT_EQ(index.size(), present.size());
  }
}

TEST(matcher, agrees_with_a_scan_over_thousands_of_boxes) {
  selector_dice dice(1);
  matcher index;
  std::map<matcher::id, std::array<std::size_t, 3>> present;
  for (int round = 0; round < 12'000; ++round) {
    const matcher::id name = round < 8000 ? dice.below(4000) : round - 8000;
    if (round >= 8000 || dice.below(5) == 0) {
      ASSERT_EQ(index.remove(name), present.erase(name) == 1);
    } else {
      const auto [low, high, most] = present[name] = {dice.below(100), dice.below(130), dice.below(10)};
      index.add(name, selector::parse("x BETWEEN " + to_string(low) + " AND " + to_string(high) +
                                      " AND y < " + to_string(most)));
    }
    if (round % 100 != 99) continue;
    const std::size_t x = dice.below(130);
    const std::size_t y = dice.below(10);
    ids expected;
    for (const auto& [each, box] : present) {
      if (box[0] <= x && x <= box[1] && y < box[2]) expected.push_back(each);
    }
    ASSERT_EQ(matches_of(index, "{\"x\":" + to_string(x) + ",\"y\":" + to_string(y) + "}"), expected)
        << round;
  }
  EXPECT_TRUE(index.empty());
}

TEST(matcher, evaluates_little_more_than_the_matches) {
  const std::string forms[] = {"n = #",
                               "kind = 'quake' AND n BETWEEN # AND #.5",
                               "n >= # AND m <= #",
                               "topic LIKE 'sensors/building/#/%'",
                               "n % 1000 = #",
                               "n IN (#, 5000#) OR other = #",
                               "p.field# > 0"};
  for (const std::string& form : forms) {
    matcher index;
    for (matcher::id name = 0; name < 1000; ++name) {
      std::string text;
      for (const char each : form) text += each == '#' ? to_string(name) : std::string(1, each);
      index.add(name, selector::parse(text));
    }
    const std::string event =
        R"({"kind":"quake","n":77,"m":77,"topic":"sensors/building/77/t","p":{"field77":1}})";
    EXPECT_EQ(matches_of(index, event), ids{77}) << form;
    EXPECT_LE(index.evaluations(), 4U) << form;
  }
}

TEST(matcher, holds_a_selector_that_is_too_large_to_multiply_out) {
  std::string text = "TRUE";
  std::string event = "{\"last\":0";
  for (int pair = 0; pair < 200; ++pair) {
    text += " AND (a" + to_string(pair) + " = 1 OR b" + to_string(pair) + " = 1)";
    if (pair < 199) event += ",\"b" + to_string(pair) + "\":1";
  }
  matcher index;
  index.add(1, selector::parse(text));
  EXPECT_EQ(matches_of(index, event + "}"), ids{});
  EXPECT_EQ(matches_of(index, event + ",\"a199\":1}"), ids{1});
  EXPECT_EQ(index.find_cover(selector::parse(text)), 1U);
}

TEST(matcher, tells_long_texts_apart_and_reports_a_match_once_for_a_name_that_is_there_twice) {
  matcher index;
  for (matcher::id name = 0; name < 40; ++name) {
    const std::string text = "'" + std::string(235 + name, 'x') + "'";
    index.add(name, selector::parse("s = " + text));
    index.add(100 + name,
              selector::parse("s > " + text + " AND s <= " + text.substr(0, text.size() - 1) + "y'"));
    index.add(200 + name, selector::parse("other" + to_string(name) + " = 1"));
  }
  for (matcher::id name = 0; name < 40; ++name) {
    ids expected{name};
    for (matcher::id shorter = 0; shorter < name; ++shorter) expected.push_back(100 + shorter);
    EXPECT_EQ(matches_of(index, R"({"s":1,"s":")" + std::string(235 + name, 'x') + "\"}"), expected) << name;
  }
}

TEST(matcher, finds_a_cover_without_a_scan) {
  matcher index;
  for (matcher::id name = 0; name < 2000; ++name) {
    index.add(name, selector::parse("net = 'us' AND n BETWEEN " + to_string(name) + " AND " +
                                    to_string(name + 10)));
  }
  EXPECT_EQ(index.find_cover(selector::parse("n BETWEEN 70 AND 80 AND net = 'us' AND mag > 1")), 70U);
  EXPECT_EQ(index.find_cover(selector::parse("n BETWEEN 70 AND 81 AND net = 'us'")), std::nullopt);
  EXPECT_EQ(index.find_cover(selector::parse("n = 70")), std::nullopt);
  EXPECT_LE(index.evaluations(), 3U);
}

TEST(clauses, of_a_long_list_beside_many_operands_are_not_all_multiplied_out) {
  std::string list = "0";
  for (int item = 1; item < 2000; ++item) list += "," + to_string(2 * item);
  matching::condition whole = selector::parse("a IN (" + list + ") AND b = 1").condition();
  EXPECT_TRUE(matching::clauses_of(whole).is_exact);

  whole.parts.insert(whole.parts.end(), 100, selector::parse("b = 1").condition());
  const matching::clause_list cut_short = matching::clauses_of(whole);
  EXPECT_FALSE(cut_short.is_exact);
  EXPECT_EQ(cut_short.clauses.size(), 2000U);
}

TEST(matcher, finds_only_true_covers_and_nearly_all_that_a_scan_finds) {
  std::size_t by_scan = 0;
  std::size_t by_index = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    selector_dice dice(seed);
    matcher index;
    std::vector<selector> present;
    while (present.size() < 60) {
      const selector next = selector::parse(dice.draw(2).text);
      // Anything covers a selector that no event can match, and it has no place in the index.
      if (matching::clauses_of(next.condition()).clauses.empty()) continue;
      if (const auto cover = index.find_cover(next)) {
        ASSERT_TRUE(present[*cover].covers(next)) << "seed " << seed;
        ++by_index;
      }
      by_scan +=
          std::ranges::any_of(present, [&](const selector& each) { return each.covers(next); }) ? 1 : 0;
      index.add(present.size(), next);
      present.push_back(next);
    }
  }
  EXPECT_GT(by_index, by_scan * 95 / 100);
}

}  // namespace
}  // namespace meander
