#pragma once

// The places in the index that a search has yet to look at. With many selectors, each is a wait for main
// memory. So a place starts loading when it is noted, and places are looked at in waves, whose waits overlap.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "actors/broker/matching/filed_clause.hpp"

namespace meander::matching {

class frontier {
 public:
  /// Looks at a place, and may note further ones. True ends the search.
  using visitor = bool (*)(frontier& search, const void* place, std::uint64_t detail);

  frontier(const frontier&) = delete;
  frontier& operator=(const frontier&) = delete;

  /// `bytes` at `place` will be read.
  void note(visitor visit, const void* place, std::size_t bytes, std::uint64_t detail = 0) {
    load(place, bytes);
    // Field by field, since a load of a whole one would wait for its parts to be stored.
    noted_place& added = memory_.noted.emplace_back();
    added.visit = visit;
    added.place = place;
    added.detail = detail;
  }

  /// A clause that may match.
  void note_lead(const filed_clause& lead) { note(load_turns, &lead, sizeof lead); }

  /// For what a visitor needs beyond its `detail`, until the search ends.
  std::vector<std::uint64_t>& kept() { return memory_.kept; }

  /// Brings the axis up to date.
  virtual const axis& read(axis& wanted) = 0;

  /// Says whether a visitor ended it. Waves are taken from the newest places, so a first match comes soon.
  bool run() {
    std::vector<noted_place>& noted = memory_.noted;
    std::array<noted_place, 16> wave;
    while (!noted.empty()) {
      const std::size_t count = std::min(noted.size(), wave.size());
      std::copy(noted.end() - static_cast<std::ptrdiff_t>(count), noted.end(), wave.begin());
      noted.resize(noted.size() - count);
      for (const noted_place& each : std::span{wave}.first(count)) {
        if (each.visit(*this, each.place, each.detail)) return true;
      }
    }
    return false;
  }

  struct noted_place {
    visitor visit;
    const void* place;
    std::uint64_t detail;
  };

  /// Passed from one search to the next, so that none allocates.
  struct scratch {
    std::vector<noted_place> noted;
    std::vector<std::uint64_t> kept;
  };

 protected:
  explicit frontier(scratch& memory) : memory_(memory) {
    memory.noted.clear();
    memory.kept.clear();
  }
  ~frontier() = default;

  /// True ends the search.
  virtual bool try_lead(const filed_clause& lead) = 0;

 private:
  static bool load_turns(frontier& search, const void* place, std::uint64_t /*detail*/) {
    const auto& turns = static_cast<const filed_clause*>(place)->turns;
    load(turns.data(), turns.size() * sizeof(turn));
    search.note(pass_lead, place, 0);
    return false;
  }
  static bool pass_lead(frontier& search, const void* place, std::uint64_t /*detail*/) {
    return search.try_lead(*static_cast<const filed_clause*>(place));
  }
  static void load(const void* start, std::size_t bytes) {
    for (std::size_t offset = 0; offset < bytes; offset += 64)
      __builtin_prefetch(static_cast<const char*>(start) + offset);
  }

  scratch& memory_;
};

}  // namespace meander::matching
