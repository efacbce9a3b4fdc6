#pragma once

// The topic filters of a source, and the subscriptions that bring each of their messages once.

#include <set>
#include <string>
#include <vector>

#include <meander/options.hpp>

namespace meander::endpoints {

struct mqtt_filters {
  /// As the job has them.
  std::vector<std::string> written;
  /// A broker may send a message once for each subscription that matches, so none of these overlap: filters
  /// that do are replaced by one that covers them.
  std::set<std::string> subscriptions;

  /// Throws `job_error`.
  static mqtt_filters from(const options& topic);

  /// Whether the job wants the messages of this topic.
  bool take(const std::string& topic) const;
};

}  // namespace meander::endpoints
