#include "apps/forms/fault_form.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "apps/forms/change_form.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

constexpr std::chrono::hours longest_fault{24};
constexpr std::int64_t most_bytes_per_second = std::int64_t{1} << 40;

template <std::size_t Count>
std::vector<std::string> as_strings(const std::array<std::string_view, Count>& names) {
  return {names.begin(), names.end()};
}

std::size_t index_among(const options& given, const std::string& noun,
                        const std::vector<std::string>& names) {
  if (!given) given.fail("name the " + noun + ": " + joined(names));
  const auto found = std::ranges::find(names, given.text());
  if (found == names.end()) {
    given.fail("unknown " + noun + " '" + given.text() + "'; the valid ones are " + joined(names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::string> settings_of(fault::kind what) {
  switch (what) {
    case fault::kind::kill:
      return {"for", "wipe"};
    case fault::kind::partition:
      return {"peer", "one_way", "for"};
    case fault::kind::delay:
      return {"by", "bandwidth", "peer", "one_way", "for"};
    case fault::kind::half_open:
      return {"peer", "for"};
    case fault::kind::disk:
      return {"mode", "by", "for"};
    case fault::kind::crash_at:
      return {"point", "for"};
    case fault::kind::pause:
    case fault::kind::load:
    case fault::kind::restore:
      return {"for"};
    case fault::kind::stranger:
      return {"as", "foreign", "for"};
    case fault::kind::snapshot:
    case fault::kind::heal:
      break;
  }
  return {};
}

fault::kind kind_in(const options& form) {
  const std::vector<std::string> kinds = as_strings(fault_kind_names);
  std::vector<std::string> given;
  std::vector<std::string> others;
  for (const options& entry : form.entries()) {
    (std::ranges::count(kinds, entry.name()) > 0 ? given : others).push_back(entry.name());
  }
  if (given.size() > 1) form.fail("a fault has one kind, but this has " + joined(given));
  if (given.empty()) {
    form.fail("no kind of fault is among the keys (" + joined(others) + "); the valid ones are " +
              joined(kinds));
  }
  return static_cast<fault::kind>(std::ranges::find(kinds, given.front()) - kinds.begin());
}

duration length_in(const options& given) {
  if (!given) return duration::zero();
  const auto length = given.duration();
  if (length <= length.zero() || length > longest_fault) given.fail("expected a time from 1ms to 24h");
  return length;
}

failpoint failpoint_in(const options& given) {
  std::vector<std::string> names;
  for (const failpoint_details& each : all_failpoints()) names.emplace_back(each.name);
  return all_failpoints()[index_among(given, "failpoint", names)].point;
}

void check_settings(const fault& strike, const options& form) {
  const bool slows = strike.added_delay > duration::zero();
  if (strike.what == fault::kind::delay && !slows && strike.bytes_per_second == 0) {
    form.fail("a delay needs 'by' (a time), 'bandwidth' (bytes a second), or both");
  }
  if (strike.what == fault::kind::disk && slows != (strike.disk == disk_fault::slow)) {
    form.fail(slows ? "only a slow disk takes 'by'" : "a slow disk needs 'by', the time added to each sync");
  }
  if (strike.what == fault::kind::stranger && strike.length == duration::zero()) {
    form.fail("a stranger needs 'for', the time that it stays");
  }
  if (strike.peer == strike.node && !strike.peer.empty()) form.fail("a node has no link to itself");
}

std::string describe_form(const options& form) {
  const std::vector<options>& entries = form.entries();
  std::vector<std::string> settings;
  for (const options& entry : std::span(entries).subspan(1))
    settings.push_back(entry.name() + ": " + entry.text());
  const std::string subject = entries[0].name() + " " + entries[0].text();
  return settings.empty() ? subject : subject + " (" + joined(settings) + ")";
}

}  // namespace

fault read_fault(const options& form, const std::vector<std::string>& extra_keys) {
  if (form.type() != options::kind::map) form.fail("a fault is a map, such as {kill: n2}");
  fault strike{.what = kind_in(form)};
  const std::string kind(name_of(strike.what));

  std::vector<std::string> keys = extra_keys;
  keys.push_back(kind);
  for (std::string& key : settings_of(strike.what)) keys.push_back(std::move(key));
  for (const options& entry : form.entries()) {
    if (std::ranges::count(keys, entry.name()) == 0) {
      entry.fail("not a key of " + kind + "; the valid ones are " + joined(keys));
    }
  }

  strike.node = form[kind].text();
  if (strike.what == fault::kind::heal && strike.node == all_nodes) strike.node.clear();
  if (form["peer"]) strike.peer = form["peer"].text();
  strike.one_way = form["one_way"] && form["one_way"].boolean();
  strike.wipe = form["wipe"] && form["wipe"].boolean();
  if (form["as"]) strike.alias = read_node_name(form["as"]);
  strike.foreign = form["foreign"] && form["foreign"].boolean();
  strike.length = length_in(form["for"]);
  strike.added_delay = length_in(form["by"]);
  if (form["bandwidth"]) {
    strike.bytes_per_second =
        static_cast<std::uint64_t>(form["bandwidth"].integer_between(1, most_bytes_per_second));
  }
  if (strike.what == fault::kind::disk) {
    strike.disk =
        static_cast<disk_fault>(index_among(form["mode"], "disk fault", as_strings(disk_fault_names)));
  }
  if (strike.what == fault::kind::crash_at) strike.point = failpoint_in(form["point"]);
  check_settings(strike, form);
  return strike;
}

options fault_form(const fault& strike) {
  options form = options::map();
  const auto put = [&](std::string_view key, std::string_view text) {
    form.set(std::string(key), options::scalar(std::string(text)));
  };
  put(name_of(strike.what), strike.node.empty() ? all_nodes : strike.node);
  if (strike.what == fault::kind::disk) put("mode", name_of(strike.disk));
  if (strike.what == fault::kind::crash_at) put("point", name_of(strike.point));
  if (!strike.peer.empty()) put("peer", strike.peer);
  if (!strike.alias.empty()) put("as", strike.alias);
  if (strike.foreign) put("foreign", "true");
  if (strike.one_way) put("one_way", "true");
  if (strike.added_delay > duration::zero()) put("by", milliseconds_text(strike.added_delay));
  if (strike.bytes_per_second > 0) put("bandwidth", std::to_string(strike.bytes_per_second));
  if (strike.length > duration::zero()) put("for", milliseconds_text(strike.length));
  if (strike.wipe) put("wipe", "true");
  return form;
}

std::string describe(const fault& strike) {
  return describe_form(fault_form(strike));
}

std::string describe(const change& wanted) {
  return describe_form(change_form(wanted));
}

std::string milliseconds_text(duration length) {
  return std::to_string(std::chrono::floor<std::chrono::milliseconds>(length).count()) + "ms";
}

}  // namespace meander
