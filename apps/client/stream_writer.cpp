#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <meander/json.hpp>

#include "actors/broker/client/cursor_text.hpp"
#include "apps/client/event_stream.hpp"
#include "apps/client/failure_json.hpp"

namespace meander {
namespace {

std::string as_json(std::string_view text) {
  std::string json;
  append_json(json, value::text(text));
  return json;
}

}  // namespace

void stream_writer::add(std::vector<subscriber_notice> notices) {
  if (format_ == stream_format::batches) {
    for (const subscriber_notice& each : notices) write_whole(batches_, each);
  }
  reader_.add(std::move(notices));
}

std::string stream_writer::next() {
  constexpr std::size_t piece_bytes = 64 << 10;
  if (format_ == stream_format::batches) {
    while (reader_.next()) {
    }
    return std::exchange(batches_, {});
  }
  std::string out;
  while (!done() && out.size() < piece_bytes) {
    const auto item = reader_.next();
    if (!item) break;
    std::visit([&](const auto& each) { write(out, each); }, *item);
  }
  return out;
}

// An id without data moves a browser's cursor past events that did not match, and shows nothing.
std::string stream_writer::heartbeat() const {
  if (format_ != stream_format::sse) return "\n";
  return cursor().empty() ? ":\n\n" : "id: " + cursor_text(cursor()) + "\n\n";
}

std::string stream_writer::ending(const failure& cause) const {
  const std::string message = as_json(cause.message);
  if (format_ != stream_format::sse)
    return fmt::format("[\"error\",{},\"{}\"]\n", message, name_of(cause.what));
  return fmt::format("event: failure\ndata: {{\"kind\":\"{}\",\"message\":{}}}\n\n", name_of(cause.what),
                     message);
}

void stream_writer::write(std::string& out, const notice::subscribed& start) const {
  if (format_ == stream_format::sse) {
    out += "retry: 500\n";
    write_sse(out, "subscribed", fmt::format(R"({{"stream":"{}"}})", stream_));
  } else {
    out += fmt::format("[\"subscribed\",\"{}\",\"{}\"]\n", cursor_text(start.start), stream_);
  }
}

void stream_writer::write(std::string& out, const missed_events& gap) const {
  const std::string origin = as_json(gap.origin);
  if (format_ == stream_format::sse) {
    write_sse(out, "missed",
              fmt::format(R"({{"origin":{},"first":{},"last":{}}})", origin, gap.first, gap.last));
  } else {
    out += fmt::format("[\"missed\",{},{},{}]\n", origin, gap.first, gap.last);
  }
}

void stream_writer::write(std::string& out, std::string_view event) {
  --left_;
  if (format_ == stream_format::sse) return write_sse(out, "", event);
  out.append(event).push_back('\n');
}

void stream_writer::write_sse(std::string& out, std::string_view type, std::string_view data) const {
  if (!type.empty()) out.append("event: ").append(type).push_back('\n');
  out.append("id: ").append(cursor_text(cursor())).append("\ndata: ").append(data);
  // JSON may have a carriage return between its tokens, and here that would end the line.
  std::replace(out.end() - static_cast<std::ptrdiff_t>(data.size()), out.end(), '\r', ' ');
  out += "\n\n";
}

void stream_writer::write_whole(std::string& out, const subscriber_notice& whole) const {
  if (const auto* start = std::get_if<notice::subscribed>(&whole)) return write(out, *start);
  if (const auto* gap = std::get_if<notice::missed>(&whole)) {
    out += fmt::format("[\"missed\",{},{},{},\"{:x}\"]\n", as_json(gap->origin), gap->after + 1, gap->upto,
                       gap->log);
    return;
  }
  const auto& events = std::get<notice::events>(whole);
  out += fmt::format(R"(["events","{:x}",{})", events.log, events.upto);
  for (const std::uint32_t row : events.rows) {
    const fmt::format_int number(events.batch->number(row));
    out.append(1, ',').append(number.data(), number.size());
  }
  out += "]\n";
  for (const std::uint32_t row : events.rows) out.append(events.batch->line(row)).push_back('\n');
}

}  // namespace meander
