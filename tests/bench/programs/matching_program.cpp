// matching SUBSCRIPTIONS SECONDS: how fast one thread parses events of 100 bytes and finds their subscribers.

#include <algorithm>
#include <cmath>
#include <ctime>
#include <iostream>
#include <optional>
#include <random>
#include <string>

#include "actors/broker/matching/event.hpp"
#include "actors/broker/matching/matcher.hpp"

namespace {

using namespace meander;
using std::to_string;

/// Of processor time, which other work on the machine disturbs less.
double seconds_since(std::clock_t start) {
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// Values are spread as widely as there are subscriptions, so an event matches about one however many there
/// are.
class market {
 public:
  explicit market(std::size_t subscriptions) : size_(subscriptions) {}

  std::string subscription(std::size_t number) {
    switch (number % 4) {
      case 0:
        return "account = " + to_string(below(size_));
      case 1: {
        const std::string symbol = to_string(below(size_ / 2));
        return "symbol = 'S" + symbol + "' AND volume > " + to_string(below(1000));
      }
      case 2:
        return between("price", size_ * 10, 10);
      default: {
        const auto side =
            static_cast<std::size_t>(map_size * std::sqrt(regions / static_cast<double>(size_)));
        std::string text = "region = " + to_string(below(regions));
        text += " AND " + between("x", map_size, side);
        return text + " AND " + between("y", map_size, side);
      }
    }
  }

  std::string event() {
    std::string text = "{\"account\":" + to_string(below(size_));
    text += ",\"symbol\":\"S" + to_string(below(size_ / 2));
    text += "\",\"volume\":" + to_string(below(1000));
    text += ",\"price\":" + to_string(below(size_ * 10));
    text += ".5,\"region\":" + to_string(below(regions));
    text += ",\"x\":" + to_string(below(map_size));
    text += ",\"y\":" + to_string(below(map_size));
    text.resize(std::max<std::size_t>(text.size(), 99), ' ');
    return text + "}";
  }

 private:
  static constexpr std::size_t regions = 10;
  static constexpr std::size_t map_size = 100'000;

  std::size_t below(std::size_t count) { return random_() % count; }
  std::string between(const std::string& name, std::size_t range, std::size_t width) {
    const std::size_t low = below(range);
    return name + " BETWEEN " + to_string(low) + " AND " + to_string(low + width);
  }

  std::size_t size_;
  std::mt19937_64 random_{1};
};

bool agrees_with_a_scan(matcher& index, const std::vector<selector>& selectors, std::string_view line) {
  arena memory;
  const value event = parse_event(line, memory);
  std::vector<matcher::id> expected;
  for (matcher::id each = 0; each < selectors.size(); ++each) {
    if (selectors[each].matches(event)) expected.push_back(each);
  }
  std::vector<matcher::id> found;
  index.match(event, found);
  return std::ranges::is_permutation(found, expected);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::size_t count = std::stoul(argv[1]);
  market source(count);
  std::vector<selector> selectors;
  const double least_s = std::stod(argv[2]);
  std::optional<matcher> built;
  double added = 0;
  double adding_s = 0;
  do {
    built.emplace();
    selectors.clear();
    const auto start = std::clock();
    for (std::size_t number = 0; number < count; ++number) {
      built->add(number, selectors.emplace_back(selector::parse(source.subscription(number))));
    }
    adding_s += seconds_since(start);
    added += static_cast<double>(count);
  } while (adding_s < least_s);
  matcher& index = *built;

  // So many that the cache cannot hold their paths through the index.
  arena batch;  // Their bytes lie one after another, as they come from a link.
  std::vector<std::string_view> events(250'000);
  for (std::string_view& each : events) each = batch.copy(source.event());
  arena memory;
  std::vector<matcher::id> found;
  double matched = 0;
  double matches = 0;
  const auto start = std::clock();
  while (seconds_since(start) < least_s) {
    for (const std::string_view line : events) {
      memory.clear();
      index.match(parse_event(line, memory), found);
      matches += static_cast<double>(found.size());
    }
    matched += static_cast<double>(events.size());
  }
  const double events_per_s = matched / seconds_since(start);

  const auto agrees = [&](std::string_view line) { return agrees_with_a_scan(index, selectors, line); };
  if (!std::all_of(events.begin(), events.begin() + 5, agrees)) {
    std::cerr << "the index disagrees with a scan\n";
    return 1;
  }
  std::cout << "{\"events_per_s\":" << events_per_s << ",\"matches_per_event\":" << matches / matched
            << ",\"additions_per_s\":" << added / adding_s << "}\n";
}
