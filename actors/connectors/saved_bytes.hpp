#pragma once

// The form of a source's position and a sink's state: a version, then numbers of 8 bytes, little-endian,
// and texts and lists after their sizes. A struct takes part through `void serialize(auto& archive)`, and
// asks the archive for its version before a field that earlier ones lack.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <meander/error.hpp>

namespace meander {

class saved_bytes_writer {
 public:
  static constexpr bool loads = false;
  std::uint64_t version = 0;

  void operator()(auto&... values) { (put(values), ...); }
  std::string bytes;

 private:
  void put_number(std::uint64_t number) {
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(number >> shift);
  }
  void put_text(const std::string& text) {
    put_number(text.size());
    bytes += text;
  }
  void put(std::string& text) { put_text(text); }
  template <class T>
  void put(std::vector<T>& items) {
    put_number(items.size());
    for (auto& item : items) put(item);
  }
  template <class T>
  void put(std::map<std::string, T>& items) {
    put_number(items.size());
    for (auto& [name, item] : items) {
      put_text(name);
      put(item);
    }
  }
  template <class T>
  void put(T& content) {
    if constexpr (std::is_class_v<T>)
      content.serialize(*this);
    else if constexpr (std::is_same_v<T, char>)
      put_number(static_cast<unsigned char>(content));
    else
      put_number(static_cast<std::uint64_t>(content));
  }
};

class saved_bytes_reader {
 public:
  static constexpr bool loads = true;
  std::uint64_t version = 0;

  explicit saved_bytes_reader(std::string_view bytes) : rest_(bytes) {}
  void operator()(auto&... values) { (get(values), ...); }

 private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw fatal_error("the saved position in a file is damaged");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint64_t get_number() {
    std::uint64_t number = 0;
    for (const char byte : take(8))
      number = number >> 8 | std::uint64_t{static_cast<unsigned char>(byte)} << 56;
    return number;
  }
  void get(std::string& text) { text = take(get_number()); }
  template <class T>
  void get(std::vector<T>& items) {
    for (auto left = get_number(); left > 0; --left) get(items.emplace_back());
  }
  template <class T>
  void get(std::map<std::string, T>& items) {
    for (auto left = get_number(); left > 0; --left) get(items[std::string(take(get_number()))]);
  }
  template <class T>
  void get(T& content) {
    if constexpr (std::is_class_v<T>)
      content.serialize(*this);
    else
      content = static_cast<T>(get_number());
  }

  std::string_view rest_;
};

template <class State>
std::string to_saved_bytes(const State& state) {
  saved_bytes_writer out;
  out.version = State::version;
  out(out.version, const_cast<State&>(state));  // One field list serves both directions.
  return std::move(out.bytes);
}

template <class State>
State from_saved_bytes(std::string_view bytes) {
  saved_bytes_reader in(bytes);
  in(in.version);
  if (in.version == 0 || in.version > State::version) {
    throw fatal_error("the saved position in a file has version " + std::to_string(in.version) +
                      ", which this release cannot read");
  }
  State state;
  in(state);
  return state;
}

}  // namespace meander
