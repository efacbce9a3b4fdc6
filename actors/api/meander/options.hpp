#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace meander {

/// A part of a job's description: a scalar, a list, or a map in the order in which it was written. Every
/// part knows its place, so the accessors throw a `job_error` that names file, line and option.
class options {
 public:
  enum class kind : std::uint8_t { absent, scalar, list, map };

  options() = default;
  static options scalar(std::string text);
  static options list(std::vector<options> items = {});
  static options map();

  /// Adds or replaces a map's entry. An absent value becomes a map first.
  options& set(std::string name, options content);
  /// `where` is a place such as "rivers.yaml:7".
  options& placed_at(std::string where);
  /// Says what these options belong to, such as "component 'high'", for the messages of all their parts.
  options& belonging_to(const std::string& owner);

  kind type() const { return kind_; }
  /// Whether the option was given.
  explicit operator bool() const { return kind_ != kind::absent; }
  /// Its key in the enclosing map.
  const std::string& name() const { return name_; }
  const std::string& place() const { return place_; }

  /// A map's entry. If there is none, an absent value whose accessors report it as missing.
  options operator[](std::string_view name) const;
  /// A map's entries, or none if absent.
  const std::vector<options>& entries() const&;
  std::vector<options> entries() const&& { return entries(); }
  /// A list's items; a single value stands for a list of one, and an absent one for none.
  std::vector<options> items() const;

  const std::string& text() const&;
  std::string text() const&& { return text(); }
  bool boolean() const;
  std::int64_t integer() const;
  std::int64_t integer_between(std::int64_t least, std::int64_t most) const;
  double number() const;
  /// Such as "250ms", "1.5s", "10m", "2h" or "7d".
  std::chrono::milliseconds duration() const;
  /// The index of the text among `choices`.
  std::size_t one_of(const std::vector<std::string>& choices) const;
  /// Refuses a map entry with any other name, and suggests the nearest.
  void allow_only(const std::vector<std::string>& names) const;

  /// Throws a `job_error` such as "rivers.yaml:7: component 'high': option 'where': CAUSE".
  [[noreturn]] void fail(const std::string& cause) const;

  void serialize(auto& archive) { archive(kind_, name_, place_, text_, children_); }

 private:
  void label(const std::string& owner, std::string path);
  std::string path_of(std::string_view entry) const;
  std::string prefix() const;
  [[noreturn]] void expected(const std::string& what) const;

  kind kind_ = kind::absent;
  std::string name_;
  std::string place_;
  std::string text_;
  std::vector<options> children_;
  // For messages only, and not stored.
  std::string owner_;
  std::string path_;  ///< From the owner down, as in "window.size".
};

/// The end of a message about an unknown name: "did you mean 'where'?", and the valid names if they are few
/// or none is near.
std::string suggest(std::string_view unknown, const std::vector<std::string>& valid);

}  // namespace meander
