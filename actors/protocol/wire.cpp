#include "actors/protocol/wire.hpp"

#include <utility>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

template <class Wanted, class... Ts>
constexpr std::size_t index_in(const std::variant<Ts...>* /*list*/) {
  std::size_t index = 0;
  (void)((std::is_same_v<Wanted, Ts> ? false : (++index, true)) && ...);
  return index;
}

constexpr std::size_t remote_kinds = index_in<msg::first_local>(static_cast<const message*>(nullptr));

/// Calls `act` with `kind` as a compile-time constant, if messages of that kind may cross nodes.
bool with_remote_kind(std::size_t kind, const auto& act) {
  [&]<std::size_t... Kind>(std::index_sequence<Kind...>) {
    ((Kind == kind ? act(std::integral_constant<std::size_t, Kind>{}) : void()), ...);
  }
  (std::make_index_sequence<remote_kinds>{});
  return kind < remote_kinds;
}

}  // namespace

std::string encode_envelope(const envelope& letter) {
  std::string frame;
  const auto* delivery = std::get_if<msg::delivery>(&letter.content);
  frame.reserve(256 + (delivery != nullptr ? delivery->bytes.size() : 0));
  encoder write(frame);
  write(letter.from, letter.to, static_cast<std::uint8_t>(letter.content.index()));
  const bool remote =
      with_remote_kind(letter.content.index(), [&](auto kind) { write(std::get<kind()>(letter.content)); });
  invariant(remote, "a local message stays on its node");
  return frame;
}

result<envelope> decode_envelope(std::string_view frame) {
  envelope letter;
  std::uint8_t index = 0;
  decoder read(frame);
  read(letter.from, letter.to, index);
  const bool known = with_remote_kind(index, [&](auto kind) { read(letter.content.emplace<kind()>()); });
  if (!known || !read.ok() || !read.rest().empty())
    return failure{failure::kind::damaged, "a malformed message"};
  return letter;
}

lane lane_of(const message& content) {
  if (const auto* monitoring = std::get_if<msg::monitoring>(&content)) return monitoring->priority;
  if (const auto* reply = std::get_if<msg::reply>(&content))
    return reply->view.empty() && reply->pieces.empty() ? lane::control : lane::bulk;
  if (const auto* brokered = std::get_if<msg::brokered>(&content)) return brokered->priority;
  if (std::holds_alternative<msg::fetched_pieces>(content)) return lane::state;
  const auto is_any = [&]<class... Ts>() { return (std::holds_alternative<Ts>(content) || ...); };
  const bool bulky =
      is_any.operator()<msg::delivery, msg::log_request, msg::log_reply, msg::tapped, msg::work>();
  return bulky ? lane::bulk : lane::control;
}

}  // namespace meander
