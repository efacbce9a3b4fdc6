#include "view.hpp"

#include <algorithm>
#include <cmath>

#include <meander/error.hpp>
#include <meander/expression.hpp>

#include "row_reading.hpp"

namespace meander::atmosphere {
namespace {

double degrees_or(const options& option, int limit, double otherwise) {
  if (!option) return otherwise;
  if (std::abs(option.number()) > limit)
    option.fail("expected degrees from -" + std::to_string(limit) + " to " + std::to_string(limit));
  return option.number();
}

/// In [0, 360).
double eastward(double from, double to) {
  return std::fmod(to - from + 1080, 360);
}

/// Of every `stride`th index, those whose `offset` is within [0, `span`], by rising offset. If there are
/// none, the one nearest to the middle.
std::vector<std::size_t> indexes_within(std::size_t count, std::size_t stride, double span,
                                        const auto& offset) {
  std::vector<std::size_t> candidates;
  for (std::size_t index = 0; index < count; index += stride) candidates.push_back(index);
  const std::size_t nearest = std::ranges::min(candidates, {}, [&](std::size_t index) {
    return std::abs(std::remainder(offset(index) - span / 2, 360));
  });
  std::erase_if(candidates, [&](std::size_t index) { return offset(index) < 0 || offset(index) > span; });
  if (candidates.empty()) return {nearest};
  std::ranges::sort(candidates, {}, offset);
  return candidates;
}

template <class T, class Item>
bool is_chosen(const std::vector<T>& chosen, const Item& item) {
  return chosen.empty() || std::find(chosen.begin(), chosen.end(), item) != chosen.end();
}

}  // namespace

option_help view::help() {
  return {"view", "what is wanted: species, levels, north, south, west, east and stride; everything without"};
}

view::view(const options& option) : option_(option) {
  if (!option) return;
  option.allow_only({"species", "levels", "north", "south", "west", "east", "stride"});
  for (const options& each : option["species"].items()) species_.push_back(each.text());
  for (const options& each : option["levels"].items()) levels_.push_back(each.number());

  north_ = degrees_or(option["north"], 90, north_);
  south_ = degrees_or(option["south"], 90, south_);
  if (south_ > north_) option["south"].fail("it lies north of 'north'");
  west_ = degrees_or(option["west"], 360, west_);
  const double east = degrees_or(option["east"], 360, 360);
  width_ = east - west_ >= 360 ? 360 : eastward(west_, east);
  if (const auto stride = option["stride"]) stride_ = stride.integer_between(1, 1 << 16);
  cuts_grids_ = north_ < 90 || south_ > -90 || west_ != 0 || width_ < 360 || stride_ > 1;
}

bool view::shows(std::string_view species, double level) const {
  return is_chosen(species_, species) && is_chosen(levels_, level);
}

bool view::shows(const table& rows, std::size_t row) const {
  if (!species_.empty()) {
    const value species = required_cell(rows, row, "species");
    if (species.type() != value::kind::text)
      throw record_error("'species' must be text, not " + mention(species));
    if (!is_chosen(species_, species.as_text())) return false;
  }
  if (levels_.empty()) return true;
  const value level = required_cell(rows, row, "level");
  if (!level.is_number()) throw record_error("'level' must be a number, not " + mention(level));
  return is_chosen(levels_, level.as_number());
}

void view::require_among(const std::vector<std::string>& species, std::size_t levels) const {
  if (!option_) return;
  for (const options& each : option_["species"].items()) each.one_of(species);
  for (const options& each : option_["levels"].items())
    each.integer_between(1, static_cast<std::int64_t>(levels));
}

grid_part view::part_of(const gaussian_grid& grid) const {
  return {indexes_within(grid.rows(), stride_, north_ - south_,
                         [&](std::size_t row) { return north_ - grid.latitude(row); }),
          indexes_within(grid.columns(), stride_, width_,
                         [&](std::size_t column) { return eastward(west_, grid.longitude(column)); })};
}

std::string view::description() const {
  std::string text;
  for (const options& entry : option_.entries()) {
    std::string items;
    for (const options& item : entry.items()) items += (items.empty() ? "" : ",") + item.text();
    if (!items.empty()) text += (text.empty() ? "" : " ") + entry.name() + "=" + items;
  }
  return text;
}

}  // namespace meander::atmosphere
