#include "actors/engine/operators/aggregate/tally.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "actors/engine/operators/aggregate/keys.hpp"

namespace meander::aggregate {
namespace {

bool latest_waits(const accumulator& of) {
  return of.count > of.tallied()->total;
}

void enter_latest(const accumulator& of, tally& into) {
  ++into.counts[std::string(of.held().as_text())];
  ++into.total;
}

void add_to_tally(accumulator& into, value next) {
  thread_local key_encoder key;
  key.clear();
  key.append(next);
  if (into.count > 0 && latest_waits(into)) enter_latest(into, *into.tallied());
  into.hold(key.bytes(), into.count > 0 ? into.tallied() : std::make_shared<tally>());
}

double to_three_digits(double number) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific, 2).ptr;
  // Leaves a number as it is if rounding takes it out of range.
  std::from_chars(text.data(), end, number);
  return number;
}

}  // namespace

void add_distinct(accumulator& into, value next) {
  require_scalar(next, "count(DISTINCT ...)");
  add_to_tally(into, next);
}

void add_rounded(accumulator& into, value next) {
  add_to_tally(into, value::real(to_three_digits(finite_number(next, "approx_percentile"))));
}

void merge_tallies(accumulator& into, const accumulator& later) {
  if (into.count == 0) return into.hold(later.held().as_text(), later.tallied());
  const auto both = std::make_shared<tally>(*into.tallied());
  if (latest_waits(into)) enter_latest(into, *both);
  for (const auto& [bytes, count] : later.tallied()->counts) both->counts[bytes] += count;
  both->total += later.tallied()->total;
  into.hold(later.held().as_text(), both);
}

void count_into(tally& whole, const accumulator& part, int sign) {
  if (part.count == 0) return;
  const auto change = [&](const std::string& bytes, std::int64_t count) {
    const auto entry = whole.counts.try_emplace(bytes).first;
    entry->second += sign * count;
    if (entry->second == 0) whole.counts.erase(entry);
  };
  for (const auto& [bytes, count] : part.tallied()->counts) change(bytes, count);
  if (latest_waits(part)) change(std::string(part.held().as_text()), 1);
  whole.total += sign * part.count;
}

value count_distinct(const accumulator& of, double /*unused*/, arena& /*memory*/) {
  if (of.count == 0) return value::integer(0);
  const auto& counts = of.tallied()->counts;
  return value::integer(std::ssize(counts) + (counts.contains(of.held().as_text()) ? 0 : 1));
}

value percentile(const accumulator& of, double fraction, arena& memory) {
  if (of.count == 0) return {};
  // Shaves off the error by which 0.07 * 100 is above 7.
  const double rank = fraction * static_cast<double>(of.count) * (1 - 0x1p-50);
  auto left = std::max<std::int64_t>(static_cast<std::int64_t>(std::ceil(rank)), 1);
  std::string_view found = of.held().as_text();
  bool waits = latest_waits(of);
  for (const auto& [bytes, count] : of.tallied()->counts) {
    if (waits && found <= bytes) {
      waits = false;
      if (--left == 0) break;
    }
    left -= count;
    if (left > 0) continue;
    found = bytes;
    break;
  }
  value number;
  decode_key(found, /*reals=*/1, {&number, 1}, memory);
  return number;
}

}  // namespace meander::aggregate
