#include "actors/control/node/rejects_reader.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "actors/stream/checkpoint/kept_rejects.hpp"

namespace meander {
namespace {

constexpr duration rejects_poll_interval = std::chrono::milliseconds(25);
/// For a checkpoint, and then for a holder that can give it.
constexpr int most_rejects_polls = 200;
constexpr int most_failed_reads = 8;

class rejects_reader {
 public:
  rejects_reader(const std::string& job, const request_channel& cluster) : job_(job), cluster_(cluster) {}

  result<std::string> read() && {
    auto index = locate(0);
    for (int polls = 0; index && !index->is_current && polls < most_rejects_polls; ++polls) {
      cluster_.pause(rejects_poll_interval);
      index = locate(index->barrier_request);
    }
    // A later checkpoint may replace this one meanwhile. It has the same letters, and perhaps more.
    for (int failed = 1; index; ++failed) {
      const result<> outcome = read_parts(index->parts);
      if (outcome) return lines();
      if (failed == most_failed_reads) {
        return failure{outcome.error().what,
                       "cannot read the rejects of job '" + job_ + "': " + outcome.error().message};
      }
      cluster_.pause(failed * rejects_poll_interval);
      index = locate(UINT64_MAX);
    }
    return index.error();
  }

 private:
  result<msg::rejects_index> locate(std::uint64_t barrier_request) const {
    auto reply = cluster_.ask(
        {.what = msg::request::kind::find_rejects, .name = job_, .barrier_request = barrier_request});
    if (!reply) return reply.error();
    return std::move(reply->rejects);
  }

  result<> read_parts(const std::vector<checkpoint_ref>& parts) {
    for (const checkpoint_ref& part : parts) {
      for (key_group& next = next_group_[part.manifest.component]; next < part.groups.end;) {
        const auto segments = read_slice(part, next);
        if (!segments) return segments.error();
        for (const segment& link : *segments) {
          auto letters = letters_in(link);
          if (!letters) return letters.error();
          std::ranges::move(*letters, std::back_inserter(letters_));
        }
        next = segments->empty() ? part.groups.end : segments->back().id.group % key_group_count + 1;
      }
    }
    return {};
  }

  result<std::vector<segment>> read_slice(const checkpoint_ref& part, key_group first) const {
    failure cause{failure::kind::unavailable, "no node has them"};
    for (const node_id holder : part.holders) {
      auto reply = cluster_.ask({.what = msg::request::kind::read_rejects,
                                 .part = {part.manifest, {first, part.groups.end}, {holder}}});
      if (reply) return std::move(reply->segments);
      cause = reply.error();
    }
    return cause;
  }

  std::string lines() {
    std::ranges::stable_sort(letters_, {}, &kept_letter::origin);
    std::string text;
    for (const kept_letter& letter : letters_) text.append(letter.line).push_back('\n');
    return text;
  }

  const std::string& job_;
  const request_channel& cluster_;
  /// By component. Its groups before that one have been read.
  std::map<std::string, key_group> next_group_;
  std::vector<kept_letter> letters_;
};

}  // namespace

result<std::string> read_rejects(const std::string& job, const request_channel& cluster) {
  return rejects_reader(job, cluster).read();
}

}  // namespace meander
