#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "actors/broker/client/broker_port.hpp"
#include "apps/client/event_stream.hpp"
#include "apps/server/http/message.hpp"

namespace meander {

/// A request's query, or the members of its JSON body. Mistakes throw `std::invalid_argument`.
class event_parameters {
 public:
  using texts = std::map<std::string, std::string>;

  /// Refuses any name that is not `known`: a misspelt `where` would select everything.
  event_parameters(texts given, const std::vector<std::string>& known);
  static texts members_of(const std::string& body);

  /// Empty if it is absent.
  std::string text(const std::string& name) const;
  /// Of a publisher or a durable subscription.
  std::string name(const std::string& parameter) const;
  std::uint64_t positive(const std::string& name, std::uint64_t otherwise) const;
  /// An index into `choices`.
  std::size_t choice(const std::string& name, const std::vector<std::string>& choices,
                     std::size_t otherwise) const;

 private:
  texts given_;
};

struct stream_request {
  selector wanted;
  subscribe_options how;
  stream_format format = stream_format::jsonl;
  std::uint64_t count = 0;
  /// What has been written to a client that is still there counts as acknowledged.
  bool acknowledges = false;
};

/// Throws `std::invalid_argument`, or `expression_error` for a wrong selector.
stream_request read_stream_request(event_parameters::texts parameters, const http_request& request);

/// Throws `std::invalid_argument`.
event_cursor need_cursor(const std::string& text);

}  // namespace meander
