#include "actors/engine/operators/join/waiting_rows.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

#include <meander/detail/value_encoding.hpp>

#include <boost/serialization/vector.hpp>

#include "actors/engine/operators/join/packed_cells.hpp"

namespace meander::joining {
namespace {

struct row_values : detail::compact_values {
  static constexpr std::size_t max_depth = SIZE_MAX;
};

constexpr std::size_t most_varint_bytes = 10;

/// `write(out)` puts `size` bytes of cells.
waiting_row::owner make_row(timestamp time, const shape_ref& fields, std::size_t size, const auto& write) {
  detail::byte_counter whole{sizeof(waiting_row) + size};
  detail::put_count(whole, size);
  waiting_row::owner row(new (::operator new(whole.total)) waiting_row{time, fields});
  detail::byte_cursor out{reinterpret_cast<char*>(row.get() + 1)};
  detail::put_count(out, size);
  write(out);
  return row;
}

/// What the keys of one segment share. It lives as long as the archive.
struct segment_shapes {
  static segment_shapes& of(auto& archive) {
    static char id = 0;
    return archive.template get_helper<segment_shapes>(&id);
  }

  /// In the order of their first use.
  std::vector<shape_ref> all;
  std::unordered_map<const row_shape*, std::size_t> numbers;
  shape_pool pool;
  /// Of the current key.
  std::string bytes;
};

[[gnu::flatten]] void put_row(segment_shapes& segment, const waiting_row& row) {
  const auto [known, is_new] = segment.numbers.try_emplace(row.fields.get(), segment.all.size());
  std::array<char, 5 * most_varint_bytes> head;
  detail::byte_cursor out{head.data()};
  detail::put_integer<row_values>(out, row.time);
  detail::put_count(out, std::uint64_t{row.arrival} << 3 | (row.had_turn ? 4U : 0U) |
                             (row.has_turn ? 2U : 0U) | (row.matched ? 1U : 0U));
  detail::put_count(out, row.source);
  detail::put_count(out, known->second);
  const std::string_view packed = row.packed();
  detail::put_count(out, packed.size());
  segment.bytes.append(head.data(), out.next - head.data()).append(packed);
  if (!is_new) return;
  segment.all.push_back(row.fields);
  detail::put_count(segment.bytes, row.fields->names->size());
  for (const std::string& name : *row.fields->names) detail::put_text(segment.bytes, name);
}

waiting_row::owner take_row(segment_shapes& segment, detail::byte_reader& in) {
  const timestamp time = detail::take_integer<row_values>(in);
  const std::uint64_t arrival = in.varint();
  const std::uint64_t source = in.varint();
  const std::uint64_t number = in.varint();
  const std::string_view packed = in.text();
  if (number == segment.all.size()) {
    shape names(in.count());
    for (std::string& name : names) name = in.text();
    segment.all.push_back(segment.pool.intern(names));
  }
  auto row = make_row(time, segment.all.at(number), packed.size(),
                      [&](detail::byte_cursor out) { out.append(packed.data(), packed.size()); });
  row->arrival = arrival >> 3;
  row->source = source;
  row->had_turn = (arrival & 4) != 0;
  row->has_turn = (arrival & 2) != 0;
  row->matched = (arrival & 1) != 0;
  return row;
}

/// Reads what put_count() wrote.
std::uint64_t load_count(boost::archive::binary_iarchive& archive) {
  std::string bytes;
  do archive.load_binary(&bytes.append(1, 0).back(), 1);
  while ((bytes.back() & 0x80) != 0);
  return detail::byte_reader(bytes).varint();
}

}  // namespace

const shape_ref& shape_pool::intern(const shape& names) {
  if (const auto found = known_.find(names); found != known_.end()) return found->second;
  if (known_.size() >= forget_at_) {
    std::erase_if(known_, [](const auto& each) { return each.second->use_count() == 1; });
    forget_at_ = 2 * known_.size() + 16;
  }
  shape_ref made(new row_shape);
  made->names = std::make_shared<const shape>(names);
  return known_.emplace(names, std::move(made)).first->second;
}

[[gnu::flatten]] waiting_row::owner waiting_row::pack(timestamp time, const shape_ref& fields,
                                                      std::span<const value> cells) {
  const auto write = [cells](auto out) {
    for (const value cell : cells) detail::put_value<row_values>(out, cell);
    return out;
  };
  return make_row(time, fields, write(detail::byte_counter{}).total, write);
}

[[gnu::flatten]] std::string_view waiting_row::packed() const {
  const char* const start = reinterpret_cast<const char*>(this + 1);
  detail::byte_reader in({start, most_varint_bytes});
  const std::size_t size = in.varint();
  return {start + most_varint_bytes - in.left(), size};
}

[[gnu::flatten]] void waiting_row::unpack(std::vector<value>& cells, arena& memory) const {
  detail::value_reader<row_values> in(packed(), memory);
  cells.resize(fields->names->size());
  for (value& cell : cells) cell = in.next();
}

void waiting_rows::add(std::size_t side, waiting_row::owner row) {
  if (!trees_ && !only_[side]) {
    only_[side] = std::move(row);
    return;
  }
  if (!trees_) {
    trees_ = std::make_unique<std::array<tree, 2>>();
    for (const std::size_t each : {left_side, right_side}) {
      if (only_[each]) add(each, std::move(only_[each]));
    }
  }
  tree& rows = (*trees_)[side];
  const rank own{row->time, static_cast<std::uint16_t>(row->source)};
  rows.emplace_hint(rows.end(), own, std::move(row));
}

void waiting_rows::remove_through(timestamp time) {
  for (const std::size_t side : {left_side, right_side}) {
    if (trees_) {
      tree& rows = (*trees_)[side];
      auto kept = rows.begin();
      while (kept != rows.end() && kept->first.time <= time) ++kept;
      rows.erase(rows.begin(), kept);
    }
    if (only_[side] && only_[side]->time <= time) only_[side].reset();
  }
}

timestamp waiting_rows::earliest() const {
  timestamp time = end_of_time;
  for (const std::size_t side : {left_side, right_side}) {
    if (only_[side]) time = std::min(time, only_[side]->time);
    if (trees_ && !(*trees_)[side].empty()) time = std::min(time, (*trees_)[side].begin()->first.time);
  }
  return time;
}

timestamp waiting_rows::latest() const {
  timestamp time = no_time;
  for (const std::size_t side : {left_side, right_side}) {
    if (only_[side]) time = std::max(time, only_[side]->time);
    if (trees_ && !(*trees_)[side].empty()) time = std::max(time, (*trees_)[side].rbegin()->first.time);
  }
  return time;
}

void waiting_rows::save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
  segment_shapes& segment = segment_shapes::of(archive);
  segment.bytes.clear();
  detail::put_count(segment.bytes, head_);
  for (const std::size_t side : {left_side, right_side}) {
    detail::put_count(segment.bytes, trees_ ? (*trees_)[side].size() : only_[side] ? 1 : 0);
    for_each(side, no_time, end_of_time, [&](const waiting_row& row) { put_row(segment, row); });
  }
  std::string size;
  detail::put_count(size, segment.bytes.size());
  archive.save_binary(size.data(), size.size());
  archive.save_binary(segment.bytes.data(), segment.bytes.size());
}

void waiting_rows::load(boost::archive::binary_iarchive& archive, unsigned version) {
  if (version < 2) return load_unpacked(archive, version);
  segment_shapes& segment = segment_shapes::of(archive);
  segment.bytes.resize(load_count(archive));
  archive.load_binary(segment.bytes.data(), segment.bytes.size());
  detail::byte_reader in(segment.bytes);
  head_ = in.varint();
  for (const std::size_t side : {left_side, right_side}) {
    for (std::size_t left = in.count(); left > 0; --left) add(side, take_row(segment, in));
  }
  in.expect_end();
}

void waiting_rows::load_unpacked(boost::archive::binary_iarchive& archive, unsigned version) {
  const auto take = [&]<class T>(T taken) {
    archive >> taken;
    return taken;
  };
  head_ = 2 * take(std::uint64_t{});
  if (version > 0 && take(false)) ++head_;
  std::vector<value> cells;
  arena memory;
  for (const std::size_t side : {left_side, right_side}) {
    shape_ref fields;
    for (auto left = take(std::uint64_t{}); left > 0; --left) {
      const timestamp time = take(timestamp{});
      const std::uint64_t arrival = take(std::uint64_t{});
      const bool matched = take(false);
      memory.clear();
      unpack_cells(take(std::string()), cells, memory);
      if (take(false)) fields = segment_shapes::of(archive).pool.intern(take(shape()));
      if (!fields || fields->names->size() != cells.size())
        throw std::runtime_error("a row does not fit its fields");
      auto row = waiting_row::pack(time, fields, cells);
      row->arrival = arrival;
      row->matched = matched;
      add(side, std::move(row));
    }
  }
}

}  // namespace meander::joining
