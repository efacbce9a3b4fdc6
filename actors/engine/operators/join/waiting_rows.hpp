#pragma once

// A join's state. A row that waits for its partners must not keep its whole batch alive, so it is packed into
// one allocation. Most keys have at most one row on each side, and need nothing more.

#include <absl/container/btree_map.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <meander/detail/archives.hpp>
#include <meander/step.hpp>
#include <meander/table.hpp>

#include <boost/serialization/split_member.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace meander::joining {

inline constexpr std::size_t left_side = 0;
inline constexpr std::size_t right_side = 1;

/// One task's rows share it through a single word, whose count need not be atomic.
struct row_shape : boost::intrusive_ref_counter<row_shape, boost::thread_unsafe_counter> {
  shape_ptr names;
};
using shape_ref = boost::intrusive_ptr<row_shape>;

/// Gives equal shapes one address, and in time forgets those that no row has.
class shape_pool {
 public:
  const shape_ref& intern(const shape& names);

 private:
  std::map<shape, shape_ref> known_;
  std::size_t forget_at_ = 0;
};

/// Its packed cells follow it in memory.
struct waiting_row {
  struct deleter {
    void operator()(waiting_row* row) const {
      row->~waiting_row();
      ::operator delete(row);
    }
  };
  using owner = std::unique_ptr<waiting_row, deleter>;

  static owner pack(timestamp time, const shape_ref& fields, std::span<const value> cells);
  std::string_view packed() const;
  /// All that the values point to belongs to `memory`.
  void unpack(std::vector<value>& cells, arena& memory) const;

  timestamp time = 0;
  shape_ref fields;
  /// Counts the key's rows of both sides. The flags have its type, so that all are written in one store.
  std::uint64_t arrival : 45 = 0;
  /// With in_time_order(): the component that it stems from. How merged sources interleave depends on their
  /// steps, so rows of one time are kept by this first.
  std::uint64_t source : 16 = 0;
  std::uint64_t matched : 1 = 0;
  /// It has pairs to put out once the watermark has passed its time.
  std::uint64_t has_turn : 1 = 0;
  /// It gets no second one, which would repeat its pairs if the watermark were set back.
  std::uint64_t had_turn : 1 = 0;
};

/// One key's rows that may yet find a partner: on each side by time, source and arrival.
class waiting_rows {
 public:
  /// Whether all pairs wait for a turn. It is saved because an edited job may have other input.
  bool in_time_order() const { return (head_ & 1) != 0; }
  /// Numbers a new row. The key's first settles in_time_order().
  std::uint64_t next_arrival(bool by_time) {
    head_ = (head_ == 0 && by_time ? 1 : head_) + 2;
    return (head_ >> 1) - 1;
  }

  void add(std::size_t side, waiting_row::owner row);
  void remove_through(timestamp time);

  /// Calls `visit(row)` for a side's rows from one time through another.
  void for_each(std::size_t side, timestamp from, timestamp through, const auto& visit) const {
    if (!trees_) return has_any(side, from, through) ? visit(*only_[side]) : void();
    const tree& rows = (*trees_)[side];
    for (auto row = first_from(rows, from); row != rows.end() && row->first.time <= through; ++row)
      visit(*row->second);
  }
  [[gnu::always_inline]] bool has_any(std::size_t side, timestamp from, timestamp through) const {
    if (!trees_) return only_[side] && from <= only_[side]->time && only_[side]->time <= through;
    const tree& rows = (*trees_)[side];
    if (rows.empty() || rows.rbegin()->first.time < from) return false;
    return rows.rbegin()->first.time <= through || first_from(rows, from)->first.time <= through;
  }
  /// `end_of_time` if there is no row.
  timestamp earliest() const;
  timestamp latest() const;

  [[gnu::always_inline]] void prefetch() const {
    if (trees_) __builtin_prefetch(trees_.get());
    for (const waiting_row::owner& row : only_) {
      if (row) __builtin_prefetch(row.get());
    }
  }

  void save(boost::archive::binary_oarchive& archive, unsigned version) const;
  void load(boost::archive::binary_iarchive& archive, unsigned version);
  BOOST_SERIALIZATION_SPLIT_MEMBER()

 private:
  struct rank {
    using absl_btree_prefer_linear_node_search = std::true_type;

    timestamp time = 0;
    std::uint16_t source = 0;

    bool operator<(const rank& other) const {
      return time != other.time ? time < other.time : source < other.source;
    }
  };
  using tree = absl::btree_multimap<rank, waiting_row::owner>;

  /// Rows arrive at one end of a tree and have their turns at the other, so mostly no search is needed.
  [[gnu::always_inline]] static tree::const_iterator first_from(const tree& rows, timestamp from) {
    if (rows.empty() || rows.begin()->first.time >= from) return rows.begin();
    return rows.rbegin()->first.time < from ? rows.end() : rows.lower_bound({from});
  }

  void load_unpacked(boost::archive::binary_iarchive& archive, unsigned version);

  /// Twice the number of rows that have arrived, plus 1 for in_time_order().
  std::uint64_t head_ = 0;
  /// Empty once there are trees.
  std::array<waiting_row::owner, 2> only_;
  std::unique_ptr<std::array<tree, 2>> trees_;
};

}  // namespace meander::joining

BOOST_CLASS_VERSION(meander::joining::waiting_rows, 2)
