#include "actors/control/node/node_codec.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "actors/broker/brokered.hpp"
#include "actors/control/control_messages.hpp"
#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/control/store/store_messages.hpp"
#include "actors/farm/farm_messages.hpp"
#include "actors/runtime/ping.hpp"
#include "actors/stream/checkpoint/checkpoint_messages.hpp"
#include "actors/stream/exchange/exchange_messages.hpp"
#include "actors/stream/job/client_messages.hpp"
#include "actors/stream/job/reports.hpp"
#include "actors/stream/log/log_messages.hpp"
#include "actors/stream/source/source_messages.hpp"
#include "actors/stream/task/task_messages.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

struct remote_type {
  bool (*matches)(const message&);
  void (*write)(encoder&, const message&);
  message (*read)(decoder&);
};

template <class Content>
constexpr remote_type remote_type_of() {
  return {[](const message& content) { return content.is<Content>(); },
          [](encoder& write, const message& content) { write(content.get<Content>()); },
          [](decoder& read) -> message {
            Content content{};
            read(content);
            return content;
          }};
}

template <class... Contents>
constexpr std::array<remote_type, sizeof...(Contents)> remote_types_of() {
  return {remote_type_of<Contents>()...};
}

/// Their order is part of the wire format.
constexpr auto remote_types =
    remote_types_of<msg::pull, msg::credit, msg::unsubscribe, msg::delivery, msg::follow, msg::open_step,
                    msg::step_request, msg::log_request, msg::log_reply, msg::hold, msg::held,
                    msg::fetch_segments, msg::fetched_segments, msg::roster, msg::plan, msg::refusal,
                    msg::resync, node_report, msg::request, msg::reply, msg::tap, msg::tapped, msg::work,
                    msg::brokered, msg::summaries, msg::store_frame, msg::recall, msg::state_report,
                    msg::introductions, msg::probe, msg::ping>();

}  // namespace

std::size_t remote_type_count() {
  return remote_types.size();
}

std::string encode_envelope(const envelope& letter) {
  const auto* const type = std::ranges::find_if(
      remote_types, [&](const remote_type& each) { return each.matches(letter.content); });
  invariant(type != remote_types.end(), "a local message stays on its node");
  std::string frame;
  const auto* delivery = letter.content.get_if<msg::delivery>();
  frame.reserve(256 + (delivery != nullptr ? delivery->bytes.size() : 0));
  encoder write(frame);
  write(letter.from, letter.to, static_cast<std::uint8_t>(type - remote_types.begin()));
  type->write(write, letter.content);
  return frame;
}

result<envelope> decode_envelope(std::string_view frame) {
  envelope letter;
  std::uint8_t index = 0;
  decoder read(frame);
  read(letter.from, letter.to, index);
  const bool known = index < remote_types.size();
  if (known) letter.content = remote_types[index].read(read);
  if (!known || !read.ok() || !read.rest().empty())
    return failure{failure::kind::damaged, "a malformed message"};
  return letter;
}

lane lane_of(const message& content) {
  if (const auto* reply = content.get_if<msg::reply>())
    return reply->view.empty() && reply->segments.empty() ? lane::control : lane::bulk;
  if (const auto* brokered = content.get_if<msg::brokered>()) return brokered->priority;
  if (content.is<msg::fetched_segments>()) return lane::state;
  const bool bulky = content.is<msg::delivery>() || content.is<msg::log_request>() ||
                     content.is<msg::log_reply>() || content.is<msg::tapped>() || content.is<msg::work>() ||
                     content.is<msg::probe>();
  return bulky ? lane::bulk : lane::control;
}

}  // namespace meander
