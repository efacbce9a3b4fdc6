#include "actors/connectors/formats/column_block.hpp"

#include <algorithm>
#include <utility>

#include <meander/error.hpp>

namespace meander {

void column_block::begin(shape names) {
  // The last chunk may have had far fewer fields.
  constexpr std::size_t most_expected_cells = 1 << 20;
  for (std::size_t field = 0; field < names.size(); ++field)
    values_.emplace_back(std::min(expected_rows_, most_expected_cells / names.size()));
  fields_ = std::make_shared<const shape>(std::move(names));
  if (time_ == nullptr) return;
  times_.emplace(*time_, fields_);
  time_field_ = find_field(*fields_, time_->field());
}

void column_block::fail(std::size_t row, std::string reason) {
  errors_.resize(waiting_.size());
  errors_[row] = std::move(reason);
}

std::size_t column_block::read_plain_times(std::size_t row, std::size_t end, timestamp* times) {
  if (time_ == nullptr) return end;
  if (!time_field_) return row;
  const detail::column& cells = values_[*time_field_].so_far();
  if (cells.type() == detail::column::kind::variant)
    return row + time_->read_plain({cells.data<value>() + parsed_rows_ + row, end - row}, times);
  for (; row < end; ++row, ++times) {
    const value number = cells[parsed_rows_ + row];
    if (time_->read_plain({&number, 1}, times) == 0) break;
  }
  return row;
}

void column_block::accept() {
  const std::size_t count = waiting_.size();
  std::size_t accepted = out_.places.size();
  out_.places.resize(accepted + count);
  if (times_) out_.times.resize(accepted + count);
  std::uint64_t* const places = out_.places.data();
  std::size_t next_failed = errors_.empty() ? count : 0;
  for (std::size_t row = 0; row < count; ++row) {
    next_failed = std::max(next_failed, row);
    while (next_failed < count && !errors_[next_failed]) ++next_failed;
    const std::size_t end = read_plain_times(row, next_failed, times_ ? &out_.times[accepted] : nullptr);
    for (; row < end; ++row) places[accepted++] = waiting_[row].place;
    if (row == count) break;

    const auto index = static_cast<std::uint32_t>(parsed_rows_ + row);
    const auto reject = [&](std::string reason) {
      out_.rejected.push_back({waiting_[row].place, std::move(reason), std::string(waiting_[row].text)});
      rejected_rows_.push_back(index);
    };
    if (row == next_failed) {
      reject(errors_[row].value_or(""));
      continue;
    }
    try {
      out_.times[accepted] =
          times_.value().read([&](std::size_t field) { return values_[field].so_far()[index]; });
      places[accepted++] = waiting_[row].place;
    } catch (const record_error& error) {
      reject(error.what());
    }
  }
  out_.places.resize(accepted);
  if (times_) out_.times.resize(accepted);
  parsed_rows_ += static_cast<std::uint32_t>(count);
  waiting_.clear();
  errors_.clear();
}

records_ptr column_block::finish() {
  if (rejected_rows_.size() == parsed_rows_) return nullptr;
  auto all = std::make_shared<detail::column_batch>(fields_, detail::finish_all(values_), parsed_rows_,
                                                    detail::lenders{.arenas = {memory_}});
  if (rejected_rows_.empty()) return all;
  std::vector<std::uint32_t> accepted;
  auto rejected = rejected_rows_.begin();
  for (std::uint32_t row = 0; row < parsed_rows_; ++row) {
    if (rejected != rejected_rows_.end() && *rejected == row) {
      ++rejected;
    } else {
      accepted.push_back(row);
    }
  }
  return all->select(accepted);
}

}  // namespace meander
