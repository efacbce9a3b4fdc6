#include "actors/engine/operators/aggregate/functions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <meander/decimal.hpp>
#include <meander/expression.hpp>

#include "actors/engine/operators/aggregate/tally.hpp"

namespace meander::aggregate {
namespace {

[[gnu::noinline]] void add_decimal(accumulator& into, value next) {
  arena memory;
  // A first value that is too long to add would otherwise stay, and get all later ones rejected.
  into.hold(decimal_arithmetic(into.held().is_null() ? value::integer(0) : into.held(), '+', next, &memory));
}

/// Integers whose sum overflows go on as decimals. With `Exact` false it adds as version 0.1.0 did.
template <bool Exact>
void add_number(accumulator& into, value next, std::string_view name) {
  const value total = into.held();
  const bool integers = total.type() == value::kind::integer && next.type() == value::kind::integer;
  if (std::int64_t sum = 0; integers && !__builtin_add_overflow(total.as_integer(), next.as_integer(), &sum))
    return into.hold(value::integer(sum));
  if (!Exact && integers && name == "sum") throw record_error("integer overflow in sum");
  if (!next.is_number()) throw record_error(std::string(name) + " needs a number, not " + mention(next));
  if ((Exact && integers) || total.is_decimal() || next.is_decimal()) return add_decimal(into, next);
  const value sum = total.is_null() ? next
                    : Exact         ? value::real(add_as_printed(total.as_number(), next.as_number()))
                                    : value::real(total.as_number() + next.as_number());
  if (!std::isfinite(sum.as_number())) throw record_error(std::string(name) + " is out of range");
  into.hold(sum);
}

template <bool Exact>
void add_to_sum(accumulator& into, value next) {
  add_number<Exact>(into, next, "sum");
}

template <bool Exact>
void add_to_average(accumulator& into, value next) {
  add_number<Exact>(into, next, "avg");
}

template <int sign>
void add_to_extreme(accumulator& into, value next) {
  if (next.type() == value::kind::array || next.type() == value::kind::object) {
    throw record_error(std::string(sign < 0 ? "min" : "max") + " cannot order " + mention(next));
  }
  if (into.count == 0 || compare_values(next, into.held()) * sign > 0) into.hold(next);
}

void add_first(accumulator& into, value next) {
  require_scalar(next, "first");
  if (into.count == 0) into.hold(next);
}

void add_last(accumulator& into, value next) {
  require_scalar(next, "last");
  into.hold(next);
}

/// Kept about the mean, since a plain sum of squares cancels when values are large and close together.
struct moments {
  double mean = 0;
  double squares = 0;

  static moments of(const accumulator& holder) {
    moments read;
    if (holder.count > 0) std::memcpy(&read, holder.held().as_text().data(), sizeof read);
    return read;
  }
};

void add_moments(accumulator& into, moments added, std::int64_t added_count) {
  moments both = moments::of(into);
  const double share = static_cast<double>(added_count) / static_cast<double>(into.count + added_count);
  const double distance = added.mean - both.mean;
  both.mean += distance * share;
  both.squares += added.squares + static_cast<double>(into.count) * share * distance * distance;
  if (!std::isfinite(both.squares)) throw record_error("the variance is out of range");
  into.hold({reinterpret_cast<const char*>(&both), sizeof both}, nullptr);
}

void add_to_spread(accumulator& into, value next) {
  add_moments(into, {.mean = finite_number(next, "a standard deviation or variance")}, 1);
}

void merge_spreads(accumulator& into, const accumulator& later) {
  add_moments(into, moments::of(later), later.count);
}

/// A sample has one degree of freedom fewer than values.
template <int lost_degrees>
value variance(const accumulator& of, double /*unused*/, arena& /*memory*/) {
  if (of.count <= lost_degrees) return {};
  return value::real(moments::of(of).squares / static_cast<double>(of.count - lost_degrees));
}

template <int lost_degrees>
value deviation(const accumulator& of, double unused, arena& memory) {
  const value squared = variance<lost_degrees>(of, unused, memory);
  return squared.is_null() ? squared : value::real(std::sqrt(squared.as_real()));
}

void add_nothing(accumulator& /*into*/, value /*next*/) {}

/// For functions whose held value stands for all that they have taken.
template <void (*add)(accumulator&, value)>
void merge_held(accumulator& into, const accumulator& later) {
  add(into, later.held());
}

value count(const accumulator& of, double /*unused*/, arena& /*memory*/) {
  return value::integer(of.count);
}

value held(const accumulator& of, double /*unused*/, arena& /*memory*/) {
  return of.held();
}

template <bool Exact>
value average(const accumulator& of, double /*unused*/, arena& memory) {
  const value total = of.held();
  if (of.count == 0) return {};
  if (total.is_decimal()) return decimal_arithmetic(total, '/', value::integer(of.count), &memory);
  return value::real(Exact && total.is_float() ? divide_as_printed(total.as_real(), of.count)
                                               : total.as_number() / static_cast<double>(of.count));
}

template <bool Exact>
constexpr function sum_function{"sum", add_to_sum<Exact>, merge_held<add_to_sum<Exact>>, held,
                                Exact ? shortcut::sum : shortcut::none};
template <bool Exact>
constexpr function average_function{"avg", add_to_average<Exact>, merge_held<add_to_average<Exact>>,
                                    average<Exact>, Exact ? shortcut::average : shortcut::none};

constexpr function functions[] = {
    {"count", add_nothing, merge_held<add_nothing>, count, shortcut::count},
    sum_function<true>,
    average_function<true>,
    {"min", add_to_extreme<-1>, merge_held<add_to_extreme<-1>>, held, shortcut::least},
    {"max", add_to_extreme<1>, merge_held<add_to_extreme<1>>, held, shortcut::greatest},
    {"first", add_first, merge_held<add_first>, held},
    {"last", add_last, merge_held<add_last>, held},
    {"stddev", add_to_spread, merge_spreads, deviation<1>},
    {"stddev_samp", add_to_spread, merge_spreads, deviation<1>},
    {"stddev_pop", add_to_spread, merge_spreads, deviation<0>},
    {"variance", add_to_spread, merge_spreads, variance<1>},
    {"var_samp", add_to_spread, merge_spreads, variance<1>},
    {"var_pop", add_to_spread, merge_spreads, variance<0>},
    {"count distinct", add_distinct, merge_tallies, count_distinct},
    {"approx_percentile", add_rounded, merge_tallies, percentile, shortcut::none, /*takes_fraction=*/true},
};

}  // namespace

void accumulator::hold_view(value content, std::shared_ptr<tally> shared) {
  const std::string_view text = content.as_text();
  auto* const header =
      new (::operator new(sizeof(view_header) + text.size())) view_header{1, std::move(shared)};
  char* const copy = reinterpret_cast<char*>(header + 1);
  text.copy(copy, text.size());
  if (held_.is_view()) release();
  held_ = content.moved_to(copy);
}

void accumulator::release() {
  view_header* const header = more();
  if (--header->holders > 0) return;
  header->~view_header();
  ::operator delete(header);
}

void require_scalar(value next, const char* name) {
  if (next.type() != value::kind::array && next.type() != value::kind::object) return;
  throw record_error(std::string(name) + " cannot take " + mention(next) +
                     "; name a value inside it, or use to_json");
}

double finite_number(value next, const char* name) {
  if (next.is_number() && std::isfinite(next.as_number())) return next.as_number();
  throw record_error(std::string(name) + " needs a number, not " + mention(next));
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const function& each : functions) {
    if (!each.name.ends_with(" distinct")) names.emplace_back(each.name);
  }
  return names;
}

const function* function_named(std::string_view name) {
  const auto* found = std::ranges::find(functions, name, &function::name);
  return found == std::end(functions) ? nullptr : found;
}

const function* with_rounding(const function* exact) {
  return exact->name == "sum"   ? &sum_function<false>
         : exact->name == "avg" ? &average_function<false>
                                : exact;
}

}  // namespace meander::aggregate
