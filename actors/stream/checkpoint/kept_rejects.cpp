#include "actors/stream/checkpoint/kept_rejects.hpp"

#include <fmt/core.h>

#include <utility>

#include <meander/error.hpp>
#include <meander/json.hpp>
#include <meander/table.hpp>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

std::uint64_t weight_of(const kept_letter& letter) {
  return (letter.line.size() + 1023) / 1024;
}

}  // namespace

result<std::vector<kept_letter>> letters_in(const segment& link) {
  return decode<std::vector<kept_letter>>(link.bytes);
}

void kept_rejects::take(port_batches& outputs, const letter_groups& groups, const graph_component& component,
                        std::uint64_t most) {
  const auto take_port = [&](port which) {
    const auto index = static_cast<std::size_t>(which);
    return add_all(std::exchange(outputs.at(index), {}), which == port::late, groups.at(index), most);
  };
  if (component.on_error != error_policy::dead_letter) take_port(port::rejected);
  if (component.on_late == late_policy::dead_letter || take_port(port::late)) return;
  throw fatal_error(fmt::format(
      "it has more late records than `max_rejects` allows ({}). None is lost: send further ones to a file "
      "with `on_late: {{dead_letter: PATH}}`, or raise `max_rejects`, and go on with --resume",
      most));
}

bool kept_rejects::add_all(const batch& letters, bool are_late, const std::vector<key_group>& groups,
                           std::uint64_t most) {
  if (letters.empty()) return true;
  const auto rows = letters.rows->to_table();
  for (std::size_t row = 0; row < letters.size(); ++row) {
    kept_letter letter{are_late, letters.lineage->origins[row]};
    append_json(letter.line, *rows, row);
    if (weights_.at(are_late) + weight_of(letter) > most) return false;
    add(groups.empty() ? 0 : groups.at(row), std::move(letter));
  }
  return true;
}

void kept_rejects::add(key_group group, kept_letter letter) {
  ++count_;
  weights_.at(letter.is_late) += weight_of(letter);
  groups_[group].all.push_back(std::move(letter));
}

void kept_rejects::restore(const segment& link) {
  auto letters = letters_in(link);
  if (!letters) throw fatal_error("its checkpoint is malformed");
  const key_group group = link.id.group % key_group_count;
  for (kept_letter& letter : *letters) add(group, std::move(letter));
  groups_[group].saved = groups_[group].all.size();
}

void kept_rejects::save(state_writer& out) {
  for (auto& [group, letters] : groups_) {
    const auto unsaved = letters.all.begin() + static_cast<std::ptrdiff_t>(letters.saved);
    if (unsaved == letters.all.end()) continue;
    if (const std::uint16_t chain = rejects_chain_of(group); out.wants_whole(chain)) {
      out.put_whole(chain, encode(letters.all));
    } else {
      out.put_changes(chain, encode(std::vector(unsaved, letters.all.end())));
    }
    letters.saved = letters.all.size();
  }
}

}  // namespace meander
