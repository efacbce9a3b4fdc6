#pragma once

// The form of a source's position and a sink's state: a version, then numbers of 8 bytes, little-endian,
// and texts and lists after their sizes. A struct takes part through `void serialize(auto& archive)`, and
// asks the archive for its version before a field that earlier ones lack.

#include <cstdint>
#include <string>
#include <string_view>

#include <meander/detail/codec.hpp>
#include <meander/error.hpp>

namespace meander {

struct saved_form : detail::plain_form {
  using size = std::uint64_t;
  static std::uint64_t stored(char letter) { return static_cast<unsigned char>(letter); }
  static std::uint64_t stored(auto number) { return static_cast<std::uint64_t>(number); }

  std::uint64_t version = 0;
};

template <class State>
std::string to_saved_bytes(const State& state) {
  std::string bytes;
  detail::basic_encoder<saved_form> out(bytes);
  out.version = State::version;
  out(out.version, state);
  return bytes;
}

template <class State>
State from_saved_bytes(std::string_view bytes) {
  detail::basic_decoder<saved_form> in(bytes);
  in(in.version);
  if (in.ok() && (in.version == 0 || in.version > State::version)) {
    throw fatal_error("the saved position in a file has version " + std::to_string(in.version) +
                      ", which this release cannot read");
  }
  State state;
  in(state);
  if (!in.ok()) throw fatal_error("the saved position in a file is damaged");
  return state;
}

}  // namespace meander
