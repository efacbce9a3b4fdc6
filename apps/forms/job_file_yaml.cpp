// Builds options from yaml-cpp's events. Its own tree would accept duplicate keys and cyclic aliases.

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "apps/forms/job_file_parts.hpp"

namespace meander::job_file_parts {
namespace {

// With aliases expanded.
constexpr std::size_t max_values = 50'000;
constexpr std::size_t max_text_bytes = std::size_t{4} << 20;
constexpr std::size_t max_map_entries = 5'000;
constexpr std::size_t max_key_bytes = 256;

/// The tags that yaml-cpp reports where none is written.
constexpr std::string_view unquoted_tag = "?";
constexpr std::string_view quoted_tag = "!";

std::size_t line_of(const YAML::Mark& mark) {
  return static_cast<std::size_t>(std::max(mark.line, 0)) + 1;
}

class tree_builder final : public YAML::EventHandler {
 public:
  tree_builder(std::string_view text, const text_origin& origin) : text_(text), origin_(origin) {}

  options take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At some stray tokens, such as a comma, yaml-cpp reports empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos) origin_.fail(line_of(mark), "not valid YAML");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(spells_sql_null(mark) ? options::scalar("NULL") : options{}, line_of(mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    check_tag(tag, mark);
    add(options::scalar(value), line_of(mark), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) origin_.fail(line_of(mark), "an alias refers to a value that contains it");
    charge_for_all(target->second, open_.size(), line_of(mark));
    attach(target->second, line_of(mark));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, /*is_map=*/false);
  }
  void OnSequenceEnd() override { close(options::list(std::move(open_.back().items))); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, /*is_map=*/true);
  }
  void OnMapEnd() override { close(std::move(open_.back().entries)); }

 private:
  struct collection {
    bool is_map = false;
    std::size_t line = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::vector<options> items;
    options entries = options::map();
    /// The line of each key. For those that a merge brought, and that may be written again, it is 0.
    std::map<std::string, std::size_t> key_lines;
    /// The key whose value comes next.
    std::optional<std::string> key;
  };

  /// YAML's `NULL` is an expression too, and stays one. An empty value has the mark of the next key.
  bool spells_sql_null(const YAML::Mark& mark) const {
    const std::string_view rest = text_.substr(std::min(static_cast<std::size_t>(mark.pos), text_.size()));
    return rest.substr(0, rest.find_first_of(" \t\n,]}")) == "NULL";
  }

  void check_tag(const std::string& tag, const YAML::Mark& mark) const {
    if (tag == unquoted_tag || tag == quoted_tag || tag.starts_with("tag:yaml.org,")) return;
    origin_.fail(line_of(mark),
                 "unknown YAML tag '" + tag + "'; put quotes around a value that starts with '!'");
  }

  void check_depth(std::size_t depth, std::size_t line) const {
    if (depth > max_depth) origin_.fail(line, "values nest more than " + std::to_string(max_depth) + " deep");
  }

  void charge_for(const options& value, std::size_t line) {
    text_bytes_ += value.name().size() + (value.type() == options::kind::scalar ? value.text().size() : 0);
    if (++values_ > max_values || text_bytes_ > max_text_bytes) {
      origin_.fail(line, "with its aliases expanded the job has more than " + std::to_string(max_values) +
                             " values or " + std::to_string(max_text_bytes >> 20) + " MiB of text");
    }
  }

  void charge_for_all(const options& value, std::size_t depth, std::size_t line) {
    check_depth(depth, line);
    charge_for(value, line);
    if (value.type() == options::kind::map) {
      for (const options& entry : value.entries()) charge_for_all(entry, depth + 1, line);
    } else if (value.type() == options::kind::list) {
      for (const options& item : value.items()) charge_for_all(item, depth + 1, line);
    }
  }

  void open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, bool is_map) {
    check_tag(tag, mark);
    open_.push_back({.is_map = is_map, .line = line_of(mark), .anchor = anchor});
    check_depth(open_.size(), line_of(mark));
  }

  void close(options whole) {
    const collection closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(whole), closed.line, closed.anchor);
  }

  void add(options value, std::size_t line, YAML::anchor_t anchor) {
    charge_for(value, line);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    attach(std::move(value), line);
  }

  void attach(options value, std::size_t line) {
    value.placed_at(origin_.place(line));
    if (open_.empty()) {
      set_root(std::move(value), line);
    } else if (collection& parent = open_.back(); !parent.is_map) {
      parent.items.push_back(std::move(value));
    } else if (!parent.key) {
      start_entry(parent, value, line);
    } else {
      finish_entry(parent, std::move(value));
    }
  }

  void set_root(options value, std::size_t line) {
    if (!value) return;
    if (root_) origin_.fail(line, "a second YAML document starts here, but a job file holds one job");
    root_ = std::move(value);
  }

  void start_entry(collection& map, const options& key, std::size_t line) const {
    if (key.type() != options::kind::scalar) {
      origin_.fail(line, "a key must be a name; put quotes around one that is empty, null or in brackets");
    }
    const std::string& name = key.text();
    if (name.size() > max_key_bytes) {
      origin_.fail(line, "a key is longer than " + std::to_string(max_key_bytes) + " bytes");
    }
    std::size_t& first_line = map.key_lines[name];
    if (first_line != 0) {
      origin_.fail(line, "the key '" + name + "' is given twice, first at " + origin_.place(first_line));
    }
    if (map.key_lines.size() > max_map_entries) {
      origin_.fail(line, "a map has more than " + std::to_string(max_map_entries) + " keys");
    }
    first_line = line;
    map.key = name;
  }

  /// An entry stands where its key does, even if its value starts on the next line.
  void finish_entry(collection& map, options value) const {
    const std::string key = *std::exchange(map.key, std::nullopt);
    const std::size_t line = map.key_lines[key];
    if (key != "<<") {
      value.placed_at(origin_.place(line));
      map.entries.set(key, std::move(value));
      return;
    }
    for (const options& merged : value.items()) {
      if (merged.type() != options::kind::map) origin_.fail(line, "'<<' takes a map, or a list of maps");
      for (const options& entry : merged.entries()) {
        if (map.key_lines.emplace(entry.name(), 0).second) map.entries.set(entry.name(), entry);
      }
    }
  }

  std::string_view text_;
  const text_origin& origin_;
  options root_;
  std::vector<collection> open_;
  std::map<YAML::anchor_t, options> anchors_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
  int document_start_ = -1;
};

/// Works round two faults of yaml-cpp: it refuses a tab that indents only a comment or nothing, and it misses
/// a quotation that is still open unless something follows the last line feed.
std::string for_parser(const std::string& text) {
  std::istringstream lines(text);
  std::string prepared;
  for (std::string line; std::getline(lines, line);) {
    const auto content = std::ranges::find_if(line, [](char c) { return c != ' ' && c != '\t'; });
    if (content == line.end() || *content == '#') std::replace(line.begin(), content, '\t', ' ');
    prepared.append(line).push_back('\n');
  }
  return prepared + "#";
}

/// yaml-cpp reports where it gave up, which for a tab or an open quotation is not where the mistake is.
[[noreturn]] void explain(const YAML::Exception& error, const std::string& text, const text_origin& origin) {
  const bool open_quotation = error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string line; number < line_of(error.mark) && std::getline(lines, line);) {
    ++number;
    const std::size_t content = line.find_first_not_of(" \t");
    if (content == std::string::npos || line[content] == '#') continue;
    if (open_quotation) {
      const bool odd = std::ranges::count(line, '"') % 2 == 1 || std::ranges::count(line, '\'') % 2 == 1;
      if (odd) origin.fail(number, "a quotation is never closed");
    } else if (line.find('\t') < content) {
      origin.fail(number, "the line is indented with a tab, and YAML allows only spaces");
    }
  }
  origin.fail(number, "not valid YAML: " + error.msg +
                          "; check the indentation, and put quotes around a value with special characters");
}

}  // namespace

options parse_yaml(const std::string& text, const text_origin& origin) {
  const std::string prepared = for_parser(text);
  std::istringstream stream(prepared);
  tree_builder builder(prepared, origin);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    explain(error, text, origin);
  }
  return builder.take_root();
}

}  // namespace meander::job_file_parts
