#include "file_format.hpp"

#include <algorithm>
#include <cctype>

namespace meander {
namespace {

std::vector<std::string> format_names() {
  return {"csv", "jsonl", "json", "lines"};
}

std::string extension_of(std::string_view path) {
  std::string extension(path.substr(std::min(path.find_last_of("./"), path.size())));
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

}  // namespace

std::string name_of(file_format format) {
  return format_names()[static_cast<std::size_t>(format)];
}

std::optional<file_format> choose_format(const options& component, std::string_view path) {
  if (const auto given = component["format"]) return static_cast<file_format>(given.one_of(format_names()));
  const std::string extension = extension_of(path);
  if (extension == ".csv" || extension == ".tsv") return file_format::csv;
  if (extension == ".jsonl" || extension == ".ndjson") return file_format::jsonl;
  if (extension == ".json") return file_format::json;
  if (extension == ".txt" || extension == ".log" || extension == ".lines") return file_format::lines;
  if (extension == ".gz") component["path"].fail("compressed files are not supported");
  return std::nullopt;
}

std::optional<char> choose_delimiter(const options& component, std::string_view path) {
  const auto given = component["delimiter"];
  if (!given) return extension_of(path) == ".tsv" ? std::optional('\t') : std::nullopt;
  const std::string& text = given.text();
  if (text == "tab" || text == "\\t") return '\t';
  constexpr std::string_view allowed = ",;\t| :^~!#";
  if (text.size() != 1 || allowed.find(text[0]) == std::string_view::npos) {
    given.fail("must be `tab`, a space, or one of , ; | : ^ ~ ! #");
  }
  return text[0];
}

std::vector<std::string> choose_columns(const options& component) {
  std::vector<std::string> names;
  for (const auto& item : component["columns"].items()) {
    if (std::ranges::find(names, item.text()) != names.end())
      item.fail("'" + item.text() + "' is listed twice");
    names.push_back(item.text());
  }
  return names;
}

void require_csv_for(const options& component, std::optional<file_format> format,
                     const std::vector<std::string>& names) {
  for (const auto& name : names) {
    if (component[name] && format != file_format::csv) component[name].fail("applies only to `format: csv`");
  }
}

}  // namespace meander
