#pragma once

// A task's state and timers by key, saved by key group. A segment is laid out as:
//
//   format (1 byte), whole or changes (1 byte), the state's class version (4 bytes),
//   clock timers, then event timers: a count and the removed ones, a count and the added ones,
//   a count and the erased keys, a count and the changed keys,
//   one Boost archive of those keys' states.
//
// A save may be spread over many calls. Its first notes which entries it is owed, and one of those that is
// about to change is written then, out of turn.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/detail/archives.hpp>
#include <meander/detail/bytes.hpp>
#include <meander/detail/key_index.hpp>
#include <meander/detail/keys.hpp>
#include <meander/detail/piece_draft.hpp>
#include <meander/detail/timer_queue.hpp>
#include <meander/operation.hpp>

namespace meander::detail {

template <std::size_t Size>
[[gnu::always_inline]] inline void prefetch_bytes(const void* coming) {
  constexpr std::size_t cache_line_bytes = 64;
  constexpr std::size_t most_bytes = std::min(Size, 4 * cache_line_bytes);
  const auto start = reinterpret_cast<std::uintptr_t>(coming);
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < most_bytes; offset += cache_line_bytes)
    __builtin_prefetch(reinterpret_cast<const void*>(start + offset));
  if constexpr (Size > 16) __builtin_prefetch(reinterpret_cast<const void*>(start + most_bytes - 1));
}

[[gnu::always_inline]] inline void prefetch_object(const auto& coming) {
  prefetch_bytes<sizeof coming>(&coming);
}

/// Fetches what a state points to. Inlined by force: GCC drops calls to a function that does nothing else.
[[gnu::always_inline]] inline void prefetch_contents(const auto* state) {
  if constexpr (requires { state->prefetch(); }) {
    if (state != nullptr) state->prefetch();
  }
}

enum class timer_kind : std::uint8_t { event_time, clock };

/// `State` is default-constructible, movable, and known to Boost.Serialization. A key may be given as
/// anything that compares with `Key`, such as a std::string_view for a std::string. References to states last
/// until a key is next added or erased. Timers are apart from states: erasing one leaves the other.
/// A state that points to other memory may have a `prefetch() const`, which is called shortly before its use.
template <class Key, class State>
class keyed_store {
  struct entry {
    explicit entry(Key own) : key(std::move(own)), state() {}

    Key key;
    State state;
  };

 public:
  struct due_timer {
    Key key;
    std::uint64_t hash;
    /// Ready for step_output::add_timer().
    step_output::timer fired;
  };

  /// For a string, its stable_hash().
  static std::uint64_t hash(const auto& key) { return key_traits<Key>::hash(key); }
  /// What blueprint::partition must give for the key.
  static key_group group_of(const auto& key) { return group_of_hash(hash(key)); }

  /// The key's state, made if there is none. It counts as changed.
  State& touch(const auto& key) { return touch(key, hash(key)); }
  /// `likely` is what prefetch_state() gave. If it is right, it spares a search that is hard to predict.
  State& touch(const auto& key, std::uint64_t key_hash, std::uint32_t likely = key_index::none) {
    group& home = groups_[group_of_hash(key_hash)];
    const bool is_there = likely < home.entries.size() && home.entries[likely].key == key;
    const std::uint32_t position = is_there ? likely : home.find_or_add(key, key_hash);
    if (home.draft) home.write_if_owed(position);
    home.index.mark_changed(position);
    return home.entries[position].state;
  }

  /// Null if the key has no state.
  const State* find(const auto& key) const { return find(key, hash(key)); }
  const State* find(const auto& key, std::uint64_t key_hash) const {
    const group& home = groups_[group_of_hash(key_hash)];
    const std::uint32_t position = home.find(key, key_hash);
    return position == key_index::none ? nullptr : &home.entries[position].state;
  }

  void erase(const auto& key) { erase(key, hash(key)); }
  void erase(const auto& key, std::uint64_t key_hash) {
    groups_[group_of_hash(key_hash)].erase(key, key_hash);
  }

  /// Erases every key, far sooner than one by one.
  void clear() {
    for (group& each : groups_) {
      if (each.entries.empty()) continue;
      if (each.draft) each.write_owed(SIZE_MAX);
      each = {.cleared = true, .draft = std::move(each.draft)};
    }
  }

  /// A lookup misses the cache twice. Call the first about 16 records ahead, and the second about 8.
  [[gnu::always_inline]] void prefetch_index(std::uint64_t key_hash) const {
    groups_[group_of_hash(key_hash)].index.prefetch(key_hash);
  }
  [[gnu::always_inline]] std::uint32_t prefetch_state(std::uint64_t key_hash) const {
    const group& home = groups_[group_of_hash(key_hash)];
    const std::uint32_t position = home.index.guess(key_hash);
    // A new key goes to the end.
    const std::size_t place = std::min<std::size_t>(position, home.entries.size());
    prefetch_bytes<sizeof(entry)>(home.entries.data() + place);
    home.index.prefetch_mark(place);
    return position;
  }
  /// For fetching what a state points to. `likely` is from prefetch_state(), with no key erased since.
  const State* likely_state(std::uint64_t key_hash, std::uint32_t likely) const {
    return likely == key_index::none ? nullptr : &groups_[group_of_hash(key_hash)].entries[likely].state;
  }

  /// How many keys have state.
  std::size_t size() const {
    std::size_t keys = 0;
    for (const group& each : groups_) keys += each.entries.size();
    return keys;
  }

  /// Calls `visit(key, state)` for every key, in an order that must not reach the output.
  void for_each(const auto& visit) const {
    for (const group& each : groups_) {
      for (const entry& kept : each.entries) visit(kept.key, kept.state);
    }
  }

  /// Setting the same timer twice fires it once.
  void set_timer(const auto& key, timer_kind kind, timestamp time) { set_timer(key, hash(key), kind, time); }
  void set_timer(const auto& key, std::uint64_t key_hash, timer_kind kind, timestamp time) {
    timers(kind).set(group_of_hash(key_hash), {time, key_bytes<Key>(key), key_hash});
  }
  void cancel_timer(const auto& key, timer_kind kind, timestamp time) {
    timers(kind).cancel(group_of(key), {time, key_bytes<Key>(key)});
  }
  /// Removes the first timer by time and then key, if its time is `limit` or earlier.
  std::optional<due_timer> pop_timer(timer_kind kind, timestamp limit) {
    auto popped = timers(kind).pop(limit);
    if (!popped) return std::nullopt;
    prefetch_in_stages(popped->coming_hash);
    timer_queue::timer& due = popped->due;
    Key key = key_from_bytes<Key>(due.key);
    const std::uint64_t key_hash = due.hash != 0 ? due.hash : hash(key);
    return due_timer{std::move(key), key_hash, {kind == timer_kind::clock, due.time, std::move(due.key)}};
  }
  /// `end_of_time` if there is none.
  timestamp next_timer(timer_kind kind) const {
    return (kind == timer_kind::clock ? clock_timers_ : event_timers_).next();
  }

  /// Exchanges states, timers and the marks of what is unsaved, in constant time.
  void swap(keyed_store& other) noexcept { std::swap(*this, other); }

  /// Puts a segment for each group that has changed since it was last saved or restored.
  void save(state_writer& out) { save_some(out, SIZE_MAX); }
  /// As operation::save_some(). Timers are written by the first call.
  bool save_some(state_writer& out, std::size_t bytes) {
    if (next_to_save_ == key_group_count) begin_save(out);
    for (std::size_t written = 0; next_to_save_ < key_group_count; ++next_to_save_) {
      group& saved = groups_[next_to_save_];
      if (!saved.draft) continue;
      if (written < bytes) written += saved.write_owed(bytes - written);
      if (written >= bytes) return false;
      const auto draft = std::move(saved.draft);
      written += draft->bytes();
      if (draft->whole) {
        out.put_whole(next_to_save_, draft->finish());
      } else {
        out.put_changes(next_to_save_, draft->finish());
      }
    }
    return true;
  }

  /// Throws `fatal_error` if the segment does not fit, after which the store is of no further use.
  void restore(key_group id, std::string_view segment) {
    try {
      byte_reader in(segment);
      read_segment(id, in);
      in.expect_end();
    } catch (...) {
      rethrow_as_misfit(typeid(State));
    }
  }

 private:
  static constexpr std::uint8_t format = 1;

  struct group {
    key_index index;
    std::vector<entry> entries;
    /// `erased` is incomplete, so the next segment must be whole.
    bool cleared = false;
    /// Keys that the last segment had, erased since. One may have been made again.
    std::vector<Key> erased;
    /// Set during a save. No entry moves while one is owed, since Boost tells objects apart by address.
    std::unique_ptr<piece_draft> draft;

    std::uint32_t find(const auto& key, std::uint64_t key_hash) const {
      return index.find(key_hash, [&](std::uint32_t position) { return entries[position].key == key; });
    }

    std::uint32_t find_or_add(const auto& key, std::uint64_t key_hash) {
      const std::uint32_t position = find(key, key_hash);
      return position != key_index::none ? position : add(Key(key), key_hash);
    }

    [[gnu::noinline]] std::uint32_t add(Key key, std::uint64_t key_hash) {
      if (draft && entries.size() == entries.capacity()) write_owed(SIZE_MAX);
      entries.emplace_back(std::move(key));
      index.push(key_hash);
      return static_cast<std::uint32_t>(entries.size() - 1);
    }

    void erase(const auto& key, std::uint64_t key_hash) {
      const std::uint32_t position = find(key, key_hash);
      if (position == key_index::none) return;
      if (draft) {
        write_if_owed(position);
        write_if_owed(static_cast<std::uint32_t>(entries.size() - 1));
      }
      if (index.was_saved(position)) erased.push_back(entries[position].key);
      index.remove(position);
      if (position + 1 != entries.size()) entries[position] = std::move(entries.back());
      entries.pop_back();
      if (!draft && entries.capacity() > 128 && 4 * entries.size() < entries.capacity())
        entries.shrink_to_fit();
    }

    [[gnu::noinline]] void write_if_owed(std::uint32_t position) {
      if (!index.pay(position)) return;
      try {
        put_key(draft->next_key(), entries[position].key);
        draft->states() << std::as_const(entries[position].state);
      } catch (...) {
        draft->fail(std::current_exception());
      }
    }

    /// Stops once it has written `bytes` or more. Returns how many it has.
    std::size_t write_owed(std::size_t bytes) {
      // Erasing may have shortened the array, but has written the entries that left its end.
      if (entries.empty()) return 0;
      const std::size_t start = draft->bytes();
      const auto ahead = [&](std::size_t count) -> const entry& {
        const std::size_t turn = std::min(draft->passed + count, draft->positions.size() - 1);
        return entries[std::min<std::size_t>(draft->positions[turn], entries.size() - 1)];
      };
      for (; draft->passed < draft->positions.size() && draft->bytes() - start < bytes; ++draft->passed) {
        prefetch_object(ahead(16));
        prefetch_contents(&ahead(8).state);
        write_if_owed(draft->positions[draft->passed]);
      }
      return draft->bytes() - start;
    }
  };

  timer_queue& timers(timer_kind kind) { return kind == timer_kind::clock ? clock_timers_ : event_timers_; }

  /// For keys that become known one by one, a dozen or more turns before their use.
  void prefetch_in_stages(std::uint64_t key_hash) {
    const auto earlier = [this](std::size_t turns) { return coming_[(comings_ - turns) % coming_.size()]; };
    coming_[++comings_ % coming_.size()] = key_hash;
    prefetch_index(key_hash);
    prefetch_state(earlier(4));
    prefetch_contents(likely_state(earlier(8), prefetch_state(earlier(8))));
  }

  static void put_key(std::string& out, const Key& key) {
    if constexpr (std::is_same_v<Key, std::string>) {
      put_text(out, key);
    } else {
      put_text(out, key_bytes<Key>(key));
    }
  }

  void begin_save(const state_writer& out) {
    next_to_save_ = 0;
    for (key_group id = 0; id < key_group_count; ++id) {
      group& saved = groups_[id];
      const bool cleared = std::exchange(saved.cleared, false);
      const bool has_changes = cleared || saved.index.has_changes();
      if (!has_changes && saved.erased.empty() && !clock_timers_.changed(id) && !event_timers_.changed(id))
        continue;
      const bool whole = cleared || out.wants_whole(id);
      std::string head;
      put_number(head, format);
      put_number(head, whole);
      put_class_version<State>(head);
      clock_timers_.save(id, whole, head);
      event_timers_.save(id, whole, head);
      if (whole) saved.erased.clear();
      put_count(head, saved.erased.size());
      for (const Key& key : std::exchange(saved.erased, {})) put_key(head, key);
      saved.draft = std::make_unique<piece_draft>(whole, std::move(head), saved.index.owe(whole));
    }
  }

  void read_segment(key_group id, byte_reader& in) {
    group& restored = groups_.at(id);
    if (in.number<std::uint8_t>() != format)
      throw std::runtime_error("it is not keyed state of a known format");
    const bool whole = in.flag();
    check_class_version(in, boost::serialization::version<State>::value);
    if (whole) restored = {};
    clock_timers_.restore(id, whole, in);
    event_timers_.restore(id, whole, in);
    for (std::size_t left = in.count(); left > 0; --left) {
      const Key key = key_from_bytes<Key>(in.text());
      restored.erase(key, hash(key));
    }
    restored.erased = std::vector<Key>();

    // All keys come first, so that no state moves while the archive remembers its address.
    std::vector<std::uint32_t> positions(in.count());
    for (std::uint32_t& position : positions) {
      const Key key = key_from_bytes<Key>(in.text());
      if (group_of(key) != id) throw std::runtime_error("a key belongs to another key group");
      position = restored.find_or_add(key, hash(key));
    }
    archive_reader states(in);
    for (const std::uint32_t position : positions) {
      State& state = restored.entries[position].state;
      state = State();
      states.archive() >> state;
      restored.index.mark_saved(position);
    }
  }

  std::vector<group> groups_ = std::vector<group>(key_group_count);
  timer_queue clock_timers_;
  timer_queue event_timers_;
  /// `key_group_count` between saves.
  key_group next_to_save_ = key_group_count;
  /// The last hashes that prefetch_in_stages() was given, in a ring.
  std::array<std::uint64_t, 16> coming_{};
  std::size_t comings_ = 0;
};

}  // namespace meander::detail
