#pragma once

// Windows of which a row has one: tumbling windows, sessions, and the one window of everything.

#include <map>

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/aggregate/calculator.hpp"
#include "actors/engine/operators/aggregate/window_grid.hpp"
#include "actors/engine/operators/aggregate/window_rows.hpp"

namespace meander::aggregate {

/// One key's windows.
struct open_windows {
  struct window {
    timestamp start = 0;
    /// As in the window's first row.
    real_fields reals = 0;
    totals so_far;
  };

  /// A session's end moves on in place, which never changes the order.
  struct window_end {
    mutable timestamp time;

    window_end(timestamp end) : time(end) {}
    bool operator<(const window_end& other) const { return time < other.time; }
  };

  std::map<window_end, window> by_end;

  bool empty() const { return by_end.empty(); }
  /// A number that is lower for a window that closes earlier.
  timestamp first() const { return by_end.begin()->first.time; }

  [[gnu::always_inline]] void prefetch() const {
    if (!by_end.empty()) detail::prefetch_object(*by_end.begin());
  }

  /// After prefetch(), since it reads what that fetches.
  [[gnu::always_inline]] void prefetch_totals() const {
    if (!by_end.empty()) by_end.begin()->second.so_far.prefetch();
  }

  void save(boost::archive::binary_oarchive& archive, unsigned version) const;
  void load(boost::archive::binary_iarchive& archive, unsigned version);
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

class disjoint_windows {
 public:
  using state = open_windows;

  disjoint_windows(const plan& checked, calculator& arithmetic)
      : type_(checked.window.type),
        gap_(checked.window.size),
        grid_(checked.window),
        calculator_(arithmetic) {}

  /// False if the row is late. Changes nothing if it throws `record_error`.
  bool add(state& open, const arrival& row) {
    return type_ == window_rule::kind::session ? add_to_session(open, row) : add_to_window(open, row);
  }

  // These are for a key that has a window.
  static timestamp first_end(const state& open) { return open.first(); }
  static closed_window close_first(const state& open) {
    const state::window& first = open.by_end.begin()->second;
    return {first.start, first.reals, &first.so_far};
  }
  static void drop_first(state& open) { open.by_end.erase(open.by_end.begin()); }

 private:
  bool add_to_window(state& open, const arrival& row);
  bool add_to_session(state& open, const arrival& row);

  const window_rule::kind type_;
  const timestamp gap_;
  window_grid grid_;
  calculator& calculator_;
  /// For the current row. It outlasts it so that its memory is used again.
  totals scratch_;
};

}  // namespace meander::aggregate
