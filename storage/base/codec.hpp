#pragma once

// The binary form of the runtime's own messages and stored records.

#include <string>
#include <string_view>

#include <meander/detail/codec.hpp>

#include "storage/base/result.hpp"

namespace meander {

using encoder = detail::basic_encoder<detail::plain_form>;
using decoder = detail::basic_decoder<detail::plain_form>;

std::string encode(const auto& value) {
  std::string bytes;
  encoder{bytes}(value);
  return bytes;
}

template <class T>
result<T> decode(std::string_view bytes) {
  T value{};
  decoder read(bytes);
  read(value);
  if (!read.ok() || !read.rest().empty()) return failure{failure::kind::damaged, "malformed data"};
  return value;
}

}  // namespace meander
