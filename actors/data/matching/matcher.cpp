#include "actors/data/matching/matcher.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "actors/data/matching/route_tree.hpp"

namespace meander {

namespace matching {

struct subscription {
  matcher::id id;
  selector wanted;
  /// Several of its clauses may lead to it in one search.
  std::uint64_t last_search = 0;
};

/// An axis, and the clauses that are filed under it because they need the event to have that path.
struct filed_axis : axis {
  std::uint64_t last_search = 0;
  std::size_t uses = 0;
  route_tree clauses;
};

}  // namespace matching

namespace {

using matching::filed_axis;

/// With more axes than this, going through the event's paths is quicker than trying each axis.
constexpr std::size_t few_axes = 16;
constexpr std::size_t most_tries_to_cover = 256;

bool needs_its_path(const matching::constraint& each) {
  return each.tested->is_path() && each.keys.low.front() != static_cast<char>(matching::family::null);
}

}  // namespace

class matcher::index {
 public:
  void add(id name, selector wanted) {
    remove(name);
    auto& added = subscriptions_.emplace(name, matching::subscription{name, std::move(wanted)}).first->second;
    for (const matching::clause& each : clauses_of(added.wanted.condition())) {
      for (const matching::constraint& part : each) use_axis(*part.tested);
      tree_for(each).insert(route_of(each, added));
    }
  }

  bool remove(id name) {
    const auto found = subscriptions_.find(name);
    if (found == subscriptions_.end()) return false;
    const auto clauses = clauses_of(found->second.wanted.condition());
    for (const matching::clause& each : clauses) tree_for(each).erase(route_of(each, found->second));
    for (const matching::clause& each : clauses) {
      for (const matching::constraint& part : each) {
        const auto used = axes_.find(part.tested->name());
        if (--used->second.uses == 0) axes_.erase(used);
      }
    }
    subscriptions_.erase(found);
    return true;
  }

  /// Calls `take(id)` for each match, until it returns true. Says whether it did.
  bool match(value event, const auto& take) {
    const auto fill = [&](matching::axis& read) {
      read.tested.read(event, read.key);
      read.known = true;
      read.low = read.high = matching::rank_of(read.key);
    };
    const auto check = [&](const matching::subscription& lead) {
      return lead.wanted.matches(event) && take(lead.id);
    };
    search<decltype(fill), decltype(check)> looking{*this, ++searches_, fill, check};
    if (unfiled_.find(looking)) return true;
    if (axes_.size() > few_axes) {
      path_.clear();
      return find_by_paths(event, looking);
    }
    return std::ranges::any_of(axes_, [&](const auto& each) { return each.second.clauses.find(looking); });
  }

  // Whatever covers the selector covers its first clause, so that clause stands for an event.
  std::optional<id> find_cover(const selector& wanted) {
    const auto clauses = clauses_of(wanted.condition());
    if (clauses.empty()) return std::nullopt;
    std::optional<id> cover;
    std::size_t tries = 0;
    const auto fill = [](matching::axis& read) { read.known = false; };
    const auto check = [&](const matching::subscription& lead) {
      if (lead.wanted.covers(wanted)) cover = lead.id;
      return cover || ++tries == most_tries_to_cover;
    };
    search<decltype(fill), decltype(check)> looking{*this, ++searches_, fill, check};
    const std::vector<filed_axis*> known = assume(clauses.front());
    if (unfiled_.find(looking)) return cover;
    for (const filed_axis* each : known) {
      if (each->clauses.find(looking)) break;
    }
    return cover;
  }

  std::size_t size() const { return subscriptions_.size(); }
  std::uint64_t evaluations() const { return evaluations_; }

 private:
  /// Fills each axis, and checks each lead, at most once.
  template <class Fill, class Check>
  struct search {
    index& searched;
    std::uint64_t number;
    Fill fill;
    Check check;

    const matching::axis& read(matching::axis& wanted) const {
      if (std::exchange(static_cast<filed_axis&>(wanted).last_search, number) != number) fill(wanted);
      return wanted;
    }
    bool visit(matching::subscription& lead) const {
      if (std::exchange(lead.last_search, number) == number) return false;
      ++searched.evaluations_;
      return check(lead);
    }
  };

  bool find_by_paths(value whole, auto& looking) {
    if (whole.type() != value::kind::object) return false;
    const std::size_t start = path_.size();
    for (const member& each : whole.as_object()) {
      path_.resize(start);
      path_ += each.name;
      path_ += matching::subject::end_of_name;
      const auto found = axes_.find(path_);
      if (found != axes_.end() && found->second.clauses.find(looking)) return true;
      if (path_.size() < longest_path_ && find_by_paths(each.content, looking)) return true;
    }
    return false;
  }

  /// Fills the axes that the clause constrains, for the current search, and returns them.
  std::vector<filed_axis*> assume(const matching::clause& given) {
    std::vector<filed_axis*> known;
    for (const matching::constraint& each : given) {
      const auto found = axes_.find(each.tested->name());
      if (found == axes_.end()) continue;
      filed_axis& read = *known.emplace_back(&found->second);
      read.last_search = searches_;
      read.known = true;
      read.key = each.keys.low;
      read.low = matching::rank_of(each.keys.low);
      read.high = matching::rank_of(each.keys.high);
    }
    return known;
  }

  void use_axis(const matching::subject& tested) {
    filed_axis& used = axes_[tested.name()];
    if (used.uses++ > 0) return;
    used.tested = tested;
    used.number = ++axes_made_;
    if (tested.is_path()) longest_path_ = std::max(longest_path_, tested.name().size());
  }

  matching::route_tree& tree_for(const matching::clause& filed) {
    const auto first = std::ranges::find_if(filed, needs_its_path);
    return first == filed.end() ? unfiled_ : axes_.at(first->tested->name()).clauses;
  }

  matching::route route_of(const matching::clause& filed, matching::subscription& owner) {
    matching::route made{.id = owner.id, .owner = &owner};
    made.turns.reserve(filed.size());
    for (const matching::constraint& each : filed)
      made.turns.emplace_back(axes_.at(each.tested->name()), each.keys);
    return made;
  }

  // The trees point into both maps, whose elements never move.
  std::unordered_map<id, matching::subscription> subscriptions_;
  std::unordered_map<std::string, filed_axis> axes_;
  matching::route_tree unfiled_;
  std::string path_;
  std::size_t longest_path_ = 0;
  std::uint64_t axes_made_ = 0;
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
