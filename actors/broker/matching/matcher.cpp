#include "actors/broker/matching/matcher.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "actors/broker/matching/clauses.hpp"
#include "actors/broker/matching/route_tree.hpp"

namespace meander {
namespace matching {

struct filed_selector {
  selector wanted;
  index_vector<filed_clause> clauses;
  /// Several of its clauses may lead to it in one search.
  std::uint64_t last_search = 0;
};

/// An axis, and the clauses that are filed under it because they need the event to have that path.
struct filed_axis : axis {
  std::uint64_t last_search = 0;
  std::uint64_t last_visit = 0;
  std::size_t uses = 0;
  route_tree clauses;
};

/// Fills each axis at most once, and offers `accept` one clause of each selector whose turns pass. True from
/// that ends the search.
template <class Fill, class Accept>
class index_search final : public frontier {
 public:
  index_search(scratch& memory, std::uint64_t number, std::uint64_t& tries, Fill fill, Accept accept)
      : frontier(memory), number_(number), tries_(tries), fill_(fill), accept_(accept) {}

  const axis& read(axis& wanted) override {
    if (std::exchange(static_cast<filed_axis&>(wanted).last_search, number_) != number_) fill_(wanted);
    return wanted;
  }

 private:
  bool try_lead(const filed_clause& lead) override {
    ++tries_;
    return std::ranges::all_of(lead.turns,
                               [&](const turn& each) { return each.admits(read(*each.along).key); }) &&
           (lead.is_only_clause || std::exchange(lead.owner->last_search, number_) != number_) &&
           accept_(lead);
  }

  std::uint64_t number_;
  std::uint64_t& tries_;
  Fill fill_;
  Accept accept_;
};

}  // namespace matching

namespace {

using matching::filed_axis;
using matching::filed_clause;

/// With more axes than this, going through the event's paths is quicker than trying each axis.
constexpr std::size_t few_axes = 16;
constexpr std::size_t most_tries_to_cover = 256;

bool needs_its_path(const matching::turn& each) {
  return each.along->tested.is_path() && each.low.front() != static_cast<char>(matching::family::null);
}

}  // namespace

class matcher::index {
 public:
  void add(id name, selector wanted) {
    remove(name);
    auto& added = selectors_.emplace(name, matching::filed_selector{std::move(wanted)}).first->second;
    const auto [clauses, is_exact] = clauses_of(added.wanted.condition());
    added.clauses.reserve(clauses.size());
    for (const matching::clause& each : clauses) {
      filed_clause& filed = added.clauses.emplace_back(
          filed_clause{{}, &added, name, ++numbered_, is_exact, clauses.size() == 1});
      add_turns(filed, each);
      tree_for(filed).insert(filed);
    }
  }

  bool remove(id name) {
    const auto found = selectors_.find(name);
    if (found == selectors_.end()) return false;
    for (const filed_clause& each : found->second.clauses) {
      tree_for(each).erase(each);
      for (const matching::turn& part : each.turns) {
        if (--static_cast<filed_axis*>(part.along)->uses == 0)
          axes_.erase(axes_.find(part.along->tested.name()));
      }
    }
    selectors_.erase(found);
    return true;
  }

  /// Calls `take(id)` for each match, until it returns true. Says whether it did.
  bool match(value event, const auto& take) {
    const auto fill = [&](matching::axis& read) {
      read.tested.read(event, read.key);
      read.low = read.high = matching::rank_of(read.key);
    };
    const auto accept = [&](const filed_clause& lead) {
      return (lead.is_exact || lead.owner->wanted.matches(event)) && take(lead.owner_id);
    };
    matching::index_search search(scratch_, ++searches_, evaluations_, fill, accept);
    unfiled_.find(search);
    if (axes_.size() > few_axes) {
      path_.clear();
      find_by_paths(event, search);
    } else {
      for (const auto& [name, each] : axes_) each.clauses.find(search);
    }
    return search.run();
  }

  // Whatever covers the selector covers its first clause, so that clause stands for an event.
  std::optional<id> find_cover(const selector& wanted) {
    const auto clauses = clauses_of(wanted.condition()).clauses;
    if (clauses.empty()) return std::nullopt;
    std::optional<id> cover;
    std::size_t tries = 0;
    const auto fill = [](matching::axis& read) {
      read.key.clear();
      read.low = read.high = 0;
    };
    const auto accept = [&](const filed_clause& lead) {
      if (lead.owner->wanted.covers(wanted)) cover = lead.owner_id;
      return cover || ++tries == most_tries_to_cover;
    };
    matching::index_search search(scratch_, ++searches_, evaluations_, fill, accept);
    for (const filed_axis* each : assume(clauses.front())) each->clauses.find(search);
    unfiled_.find(search);
    search.run();
    return cover;
  }

  std::size_t size() const { return selectors_.size(); }
  std::uint64_t evaluations() const { return evaluations_; }

 private:
  void find_by_paths(value whole, matching::frontier& search) {
    if (whole.type() != value::kind::object) return;
    const std::size_t start = path_.size();
    for (const member& each : whole.as_object()) {
      path_.resize(start);
      path_ += each.name;
      path_ += matching::subject::end_of_name;
      const auto found = axes_.find(path_);
      // An object may have a name twice.
      if (found != axes_.end() && std::exchange(found->second.last_visit, searches_) != searches_) {
        found->second.clauses.find(search);
      }
      if (path_.size() < longest_path_) find_by_paths(each.content, search);
    }
  }

  /// Fills the axes that the clause constrains, for the current search, and returns them.
  std::vector<filed_axis*> assume(const matching::clause& given) {
    std::vector<filed_axis*> known;
    for (const matching::constraint& each : given) {
      const auto found = axes_.find(each.tested->name());
      if (found == axes_.end()) continue;
      filed_axis& read = *known.emplace_back(&found->second);
      read.last_search = searches_;
      read.key = each.keys.low;
      read.low = matching::rank_of(each.keys.low);
      read.high = matching::rank_of(each.keys.high);
    }
    return known;
  }

  void add_turns(filed_clause& filed, const matching::clause& given) {
    filed.turns.reserve(given.size());
    for (const auto& [tested, keys] : given) {
      const matching::turn& added = filed.turns.emplace_back(use_axis(*tested), keys);
      if (added.low != keys.low || added.high != keys.high) filed.is_exact = false;
    }
    std::sort(filed.turns.begin(), filed.turns.end(), [](const auto& left, const auto& right) {
      return std::pair(right.length, left.along->number) < std::pair(left.length, right.along->number);
    });
  }

  filed_axis& use_axis(const matching::subject& tested) {
    filed_axis& used = axes_[tested.name()];
    if (used.uses++ > 0) return used;
    used.tested = tested;
    used.number = ++numbered_;
    if (tested.is_path()) longest_path_ = std::max(longest_path_, tested.name().size());
    return used;
  }

  matching::route_tree& tree_for(const filed_clause& filed) {
    const auto first = std::ranges::find_if(filed.turns, needs_its_path);
    return first == filed.turns.end() ? unfiled_ : static_cast<filed_axis*>(first->along)->clauses;
  }

  // The trees point into both maps, whose elements never move.
  std::unordered_map<id, matching::filed_selector> selectors_;
  std::unordered_map<std::string, filed_axis> axes_;
  matching::route_tree unfiled_;
  matching::frontier::scratch scratch_;
  std::string path_;
  std::size_t longest_path_ = 0;
  std::uint64_t numbered_ = 0;
  std::uint64_t searches_ = 0;
  std::uint64_t evaluations_ = 0;
};

matcher::matcher() : index_(std::make_unique<index>()) {}
matcher::matcher(matcher&&) noexcept = default;
matcher& matcher::operator=(matcher&&) noexcept = default;
matcher::~matcher() = default;

void matcher::add(id name, selector wanted) {
  index_->add(name, std::move(wanted));
}

bool matcher::remove(id name) {
  return index_->remove(name);
}

std::size_t matcher::size() const {
  return index_->size();
}

void matcher::match(value event, std::vector<id>& found) {
  found.clear();
  index_->match(event, [&](id name) {
    found.push_back(name);
    return false;
  });
}

bool matcher::matches_any(value event) {
  return index_->match(event, [](id) { return true; });
}

std::optional<matcher::id> matcher::find_cover(const selector& wanted) {
  return index_->find_cover(wanted);
}

std::uint64_t matcher::evaluations() const {
  return index_->evaluations();
}

}  // namespace meander
