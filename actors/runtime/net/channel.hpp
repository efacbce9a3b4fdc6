#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/runtime/net/tls.hpp"
#include "actors/runtime/net/wire.hpp"

namespace meander {

/// The layers between one connection's bytes and its notices and frames: the preamble, TLS if the node uses
/// it, and the framing. What is queued leaves only once the peer has passed the first two. No I/O.
class channel {
 public:
  channel(const std::optional<tls_context>& tls, bool dialled);

  /// Takes bytes from the peer. They must stay valid until next() has returned nothing.
  result<> receive(std::string_view bytes);
  result<wire::arrival> next() { return reader_.next(unread_); }
  void allow_frames() { reader_.allow_frames(); }
  /// With TLS, the node that the peer's certificate is for.
  std::optional<std::string> certified_name() const;

  wire::writer& queue() { return writer_; }
  /// Appends the next bytes for the peer: under two chunks, so that later urgent ones do not wait long.
  void take_output(std::vector<char>& out);

 private:
  std::string own_preamble_;  ///< Until it is taken.
  std::string peer_preamble_;
  std::optional<tls_session> tls_;
  bool open_ = false;

  wire::reader reader_;
  std::string decrypted_;
  std::string_view unread_;
  wire::writer writer_;
  std::vector<char> to_encrypt_;
};

}  // namespace meander
