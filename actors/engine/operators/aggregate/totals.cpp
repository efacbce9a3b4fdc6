#include "actors/engine/operators/aggregate/totals.hpp"

#include <array>

#include <meander/detail/archives.hpp>
#include <meander/detail/value_encoding.hpp>

#include "actors/engine/operators/aggregate/tally.hpp"

namespace meander::aggregate {
namespace {

using boost::archive::binary_iarchive;
using boost::archive::binary_oarchive;

template <class T>
T take(binary_iarchive& archive) {
  T taken{};
  archive >> taken;
  return taken;
}

/// Stands where a value's tag would, before a tally and the bytes of its latest value.
constexpr std::uint8_t tally_tag = 0xff;

void save_tally(binary_oarchive& archive, const accumulator& from) {
  const auto tallied = from.tallied();
  archive << tally_tag << static_cast<std::uint64_t>(tallied->counts.size());
  for (const auto& [bytes, count] : tallied->counts) archive << bytes << count;
  archive << std::string(from.held().as_text());
}

void load_tally(binary_iarchive& archive, accumulator& into) {
  const auto tallied = std::make_shared<tally>();
  for (auto left = take<std::uint64_t>(archive); left > 0; --left) {
    auto bytes = take<std::string>(archive);
    const auto count = take<std::int64_t>(archive);
    tallied->counts.emplace_hint(tallied->counts.end(), std::move(bytes), count);
    tallied->total += count;
  }
  into.hold(take<std::string>(archive), tallied);
}

struct archived_values : detail::plain_values {
  /// As Boost saves a std::string.
  static void put_text(auto& out, std::string_view text) {
    detail::put_number(out, text.size());
    out.append(text.data(), text.size());
  }
};

struct held_writer {
  binary_oarchive* archive;

  void push_back(char byte) const { append(&byte, 1); }
  void append(const char* data, std::size_t size) const { archive->save_binary(data, size); }
};

struct held_reader {
  binary_iarchive& archive;
  std::string last_text;

  template <class Number>
  Number number() {
    return take<Number>(archive);
  }
  bool flag() { return number<bool>(); }
  std::string_view text() { return last_text = take<std::string>(archive); }
};

void save_accumulator(binary_oarchive& archive, const accumulator& from) {
  if (from.held().is_view()) {
    archive << from.count;
    if (from.tallied()) return save_tally(archive, from);
    held_writer out{&archive};
    return detail::put_value<archived_values>(out, from.held());
  }
  // The same bytes in one write, since each is a virtual call.
  std::array<char, 32> bytes{};
  detail::byte_cursor out{bytes.data()};
  detail::put_number(out, from.count);
  detail::put_value<archived_values>(out, from.held());
  archive.save_binary(bytes.data(), out.next - bytes.data());
}

void load_held(binary_iarchive& archive, accumulator& into) {
  const auto tag = take<std::uint8_t>(archive);
  if (tag == tally_tag) return load_tally(archive, into);
  held_reader in{archive};
  into.hold(detail::take_scalar<archived_values>(tag, in));
}

}  // namespace

void totals::save(binary_oarchive& archive, unsigned /*version*/) const {
  archive << static_cast<std::uint32_t>(accumulators.size());
  for (const accumulator& each : accumulators) save_accumulator(archive, each);
}

void totals::load(binary_iarchive& archive, unsigned /*version*/) {
  accumulators.clear();
  for (auto left = take<std::uint32_t>(archive); left > 0; --left) {
    accumulator& each = accumulators.emplace_back();
    archive >> each.count;
    load_held(archive, each);
  }
}

}  // namespace meander::aggregate
