#include "actors/engine/operators/aggregate/totals.hpp"

#include <meander/detail/archives.hpp>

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

/// Stands where a value's kind would, before a tally and the bytes of its latest value.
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

void save_held(binary_oarchive& archive, const accumulator& from) {
  if (from.tallied()) return save_tally(archive, from);
  const value held = from.held();
  archive << static_cast<std::uint8_t>(held.type());
  if (held.type() == value::kind::boolean) archive << held.as_boolean();
  if (held.type() == value::kind::integer) archive << held.as_integer();
  if (held.type() == value::kind::real) archive << held.as_real();
  if (held.type() != value::kind::text) return;
  // As Boost saves a std::string, without making one.
  archive << held.as_text().size();
  archive.save_binary(held.as_text().data(), held.as_text().size());
}

void load_held(binary_iarchive& archive, accumulator& into) {
  const auto kind = take<std::uint8_t>(archive);
  if (kind == tally_tag) return load_tally(archive, into);
  switch (static_cast<value::kind>(kind)) {
    case value::kind::null:
      return;
    case value::kind::boolean:
      return into.hold(value::boolean(take<bool>(archive)));
    case value::kind::integer:
      return into.hold(value::integer(take<std::int64_t>(archive)));
    case value::kind::real:
      return into.hold(value::real(take<double>(archive)));
    case value::kind::text:
      return into.hold(value::text(take<std::string>(archive)));
    default:
      throw std::runtime_error("an aggregate holds a value of an unknown type");
  }
}

}  // namespace

void totals::save(binary_oarchive& archive, unsigned /*version*/) const {
  archive << static_cast<std::uint32_t>(accumulators.size());
  for (const accumulator& each : accumulators) {
    archive << each.count;
    save_held(archive, each);
  }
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
