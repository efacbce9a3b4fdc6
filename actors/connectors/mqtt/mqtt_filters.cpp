#include "actors/connectors/mqtt/mqtt_filters.hpp"

#include <mosquitto.h>

#include <algorithm>
#include <optional>

namespace meander::endpoints {
namespace {

/// What makes a subscription a shared one, and is no part of its messages' topics. Empty for any other.
std::string_view sharing_prefix(std::string_view filter) {
  constexpr std::string_view named_group = "$share/";
  constexpr std::string_view unnamed_group = "$queue/";
  if (filter.starts_with(unnamed_group)) return unnamed_group;
  return filter.starts_with(named_group) ? filter.substr(0, filter.find('/', named_group.size()) + 1) : "";
}

std::vector<std::string_view> levels_of(std::string_view filter) {
  filter.remove_prefix(sharing_prefix(filter).size());
  std::vector<std::string_view> levels;
  for (std::size_t end = 0; end != std::string_view::npos; filter.remove_prefix(end + 1)) {
    end = filter.find('/');
    levels.push_back(filter.substr(0, end));
  }
  return levels;
}

/// The narrowest filter that covers both, without a sharing prefix. Nothing if no topic matches both.
std::optional<std::string> common_cover(std::string_view one, std::string_view other) {
  const auto left = levels_of(one);
  const auto right = levels_of(other);
  // No wildcard stands for a first level such as $SYS.
  if (left[0].starts_with('$') != right[0].starts_with('$')) return std::nullopt;
  std::string cover;
  for (std::size_t level = 0; level < std::max(left.size(), right.size()); ++level) {
    if (level > 0) cover += '/';
    const auto takes_rest = [level](const auto& levels) {
      return level < levels.size() && levels[level] == "#";
    };
    if (takes_rest(left) || takes_rest(right)) return cover + '#';
    if (level == left.size() || level == right.size()) return std::nullopt;
    if (left[level] != right[level] && left[level] != "+" && right[level] != "+") return std::nullopt;
    cover += left[level] == right[level] ? left[level] : "+";
  }
  return cover;
}

void add_subscription(std::set<std::string>& all, const std::string& filter, const options& option) {
  for (const std::string& other : all) {
    const auto common = common_cover(filter, other);
    if (!common) continue;
    const std::string prefix(sharing_prefix(filter));
    const std::string cover = prefix + *common;
    // A wider shared subscription would take messages away from the group's other members.
    if (prefix != sharing_prefix(other) || (!prefix.empty() && cover != filter && cover != other)) {
      option.fail("'" + other + "' and '" + filter +
                  "' overlap and one is shared, so some messages would come twice; make them distinct");
    }
    all.erase(all.find(other));
    return add_subscription(all, cover, option);
  }
  all.insert(filter);
}

bool topic_matches(const char* filter, const std::string& topic) {
  bool matches = false;
  mosquitto_topic_matches_sub(filter, topic.c_str(), &matches);
  return matches;
}

}  // namespace

mqtt_filters mqtt_filters::from(const options& topic) {
  mqtt_filters filters;
  for (const options& each : topic.items()) {
    const std::string& filter = filters.written.emplace_back(each.text());
    if (filter.empty() || mosquitto_sub_topic_check2(filter.data(), filter.size()) != MOSQ_ERR_SUCCESS ||
        mosquitto_validate_utf8(filter.data(), static_cast<int>(filter.size())) != MOSQ_ERR_SUCCESS) {
      each.fail("expected a topic, in which + stands for one whole level and a last # for all that follow");
    }
    add_subscription(filters.subscriptions, filter, each);
  }
  if (filters.written.empty()) topic.fail("name a topic, or a list of them");
  return filters;
}

bool mqtt_filters::take(const std::string& topic) const {
  return std::ranges::any_of(written, [&](const std::string& filter) {
    // To some brokers, $queue is a level like any other.
    const std::size_t prefix = sharing_prefix(filter).size();
    return topic_matches(filter.c_str() + prefix, topic) ||
           (prefix > 0 && topic_matches(filter.c_str(), topic));
  });
}

}  // namespace meander::endpoints
