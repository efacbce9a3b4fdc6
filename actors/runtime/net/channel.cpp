#include "actors/runtime/net/channel.hpp"

namespace meander {

channel::channel(const std::optional<tls_context>& tls, bool dialled)
    : own_preamble_(wire::preamble(tls.has_value())) {
  if (tls) tls_.emplace(*tls, dialled);
}

result<> channel::receive(std::string_view bytes) {
  if (peer_preamble_.size() < wire::preamble_bytes) {
    const auto part = bytes.substr(0, wire::preamble_bytes - peer_preamble_.size());
    peer_preamble_ += part;
    bytes.remove_prefix(part.size());
    if (auto checked = wire::check_preamble(peer_preamble_, tls_.has_value()); !checked) return checked;
    if (peer_preamble_.size() < wire::preamble_bytes) return {};
  }
  if (!tls_) {
    open_ = true;
    unread_ = bytes;
    return {};
  }
  decrypted_.clear();
  auto outcome = tls_->receive(bytes, decrypted_);
  open_ = outcome && tls_->established();
  unread_ = decrypted_;
  return outcome;
}

std::optional<std::string> channel::certified_name() const {
  if (!tls_) return std::nullopt;
  return tls_->peer_name();
}

void channel::take_output(std::vector<char>& out) {
  out.insert(out.end(), own_preamble_.begin(), own_preamble_.end());
  own_preamble_.clear();
  if (!tls_) {
    if (open_) writer_.take(out);
    return;
  }
  if (open_) {
    to_encrypt_.clear();
    writer_.take(to_encrypt_);
    tls_->send({to_encrypt_.data(), to_encrypt_.size()});
  }
  tls_->take_output(out);
}

}  // namespace meander
