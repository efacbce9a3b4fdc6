#include "actors/stream/source/field_watch.hpp"

#include <algorithm>

#include <meander/detail/columns.hpp>

namespace meander {
namespace {

/// After this many records of a followed file, a field that none of them had no longer passes for rare.
constexpr std::uint64_t records_to_find_a_field = 10'000;

}  // namespace

void field_watch::look(const batch& published, const unseen_fields& wanted) {
  if (published.empty() || census_.has_too_many()) return;
  const auto rows = detail::for_one_reader(*published.rows)->to_table();
  census_.note_fields(*rows);
  const auto is_path = [](const auto& use) { return use.second.find('.') != std::string::npos; };
  // Of the first records in any case, since a later `set` may ask for a member.
  if (records_ < records_to_find_a_field || std::ranges::any_of(wanted.uses, is_path))
    census_.note_members(*rows);
  records_ += rows->size();
  if (census_.has_too_many()) {
    report_ = {.covers = field_report::extent::unknowable};
  } else if (census_.fields() != report_.names) {
    report_ = {census_.fields()};
  }
}

void field_watch::note_pause() {
  using enum field_report::extent;
  if (records_ > 0)
    report_.covers = std::max(report_.covers, records_ < records_to_find_a_field ? all_so_far : enough);
}

void field_watch::note_end(bool has_had_records) {
  using enum field_report::extent;
  report_.covers = std::max(report_.covers, has_had_records ? enough : unknowable);
}

}  // namespace meander
