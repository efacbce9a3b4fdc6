#pragma once

// The body of a subscription's reply, in its three formats (docs/reference/http.md, "Events").

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "actors/broker/client/notice_reader.hpp"
#include "storage/base/result.hpp"

namespace meander {

enum class stream_format : std::uint8_t {
  jsonl,    ///< Events as lines, and notices as arrays between them.
  sse,      ///< Server-sent events, each with the cursor after it as its id.
  batches,  ///< As `jsonl`, with each run of events after a line that has their numbers.
};

/// A node sends something at least this often, so that a client can tell silence from a broken connection.
inline constexpr std::chrono::seconds stream_heartbeat{3};

class stream_writer {
 public:
  /// `stream` names it in acknowledgements. It is done after `count` events.
  stream_writer(stream_format format, std::string stream, std::uint64_t count)
      : format_(format), stream_(std::move(stream)), left_(count) {}

  void add(std::vector<subscriber_notice> notices);
  /// The next piece of what was added, of bounded size. Empty when there is no more.
  std::string next();
  std::string heartbeat() const;
  std::string ending(const failure& cause) const;

  bool done() const { return left_ == 0; }
  /// After all that next() has given.
  const event_cursor& cursor() const { return reader_.cursor(); }

 private:
  void write(std::string& out, const notice::subscribed& start) const;
  void write(std::string& out, const missed_events& gap) const;
  void write(std::string& out, std::string_view event);
  void write_whole(std::string& out, const subscriber_notice& whole) const;
  void write_sse(std::string& out, std::string_view type, std::string_view data) const;

  stream_format format_;
  std::string stream_;
  std::uint64_t left_;
  notice_reader reader_;
  std::string batches_;
};

/// Reads the format `batches`, in pieces of any size. A notice counts only once it is whole.
class stream_parser {
 public:
  /// Appends to `notices`. Fails if the stream ends in an error, or is not of that format.
  result<> parse(std::string_view bytes, std::vector<subscriber_notice>& notices);
  /// Empty before the first notice.
  const std::string& stream() const { return stream_; }

 private:
  result<> parse_notice(std::string_view line, std::vector<subscriber_notice>& notices);
  result<> begin_events(std::string_view numbers);

  std::string stream_;
  /// The notice that is under way, or the lines of the events that one has announced.
  std::string text_;
  std::size_t lines_due_ = 0;
  notice::events events_;
  std::vector<event_number> numbers_;
};

}  // namespace meander
