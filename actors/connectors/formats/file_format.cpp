#include "actors/connectors/formats/file_format.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

namespace meander {
namespace {

std::vector<std::string> format_names() {
  return {"csv", "jsonl", "json", "lines"};
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

/// ".csv" also for "a.CSV", "a.csv.gz" and the pattern "a.csv*".
std::string extension_of(std::string_view path) {
  std::string name = in_lower_case(path.substr(0, path.find_last_not_of('*') + 1));
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.substr(std::min(name.find_last_of("./"), name.size()));
}

}  // namespace

std::string_view without_packing(std::string_view name) {
  for (const std::string_view extension : {".gz", ".xz", ".bz2", ".zst", ".zstd", ".lz4", ".lz", ".lzma",
                                           ".lzo", ".br", ".snappy", ".zip", ".7z", ".Z"}) {
    if (name.ends_with(extension)) return name.substr(0, name.size() - extension.size());
  }
  return name;
}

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
  return std::nullopt;
}

void require_writable_extension(const options& component, std::string_view path) {
  const std::string name = in_lower_case(path);
  const auto ends_with_any = [&](std::initializer_list<std::string_view> extensions) {
    return std::ranges::any_of(extensions, [&](std::string_view each) { return name.ends_with(each); });
  };
  if (without_packing(name) != name || ends_with_any({".tar", ".tgz"}))
    component["path"].fail(
        "a sink does not compress; write `path: -` into gzip, or pack the file afterwards");
  const bool binary =
      ends_with_any({".parquet", ".pq",     ".avro", ".orc", ".arrow", ".arrows", ".feather", ".xls",
                     ".xlsx",    ".xlsm",   ".xlsb", ".ods", ".db",    ".sqlite", ".sqlite3", ".duckdb",
                     ".dbf",     ".h5",     ".hdf5", ".nc",  ".grib",  ".grib2",  ".npy",     ".npz",
                     ".pkl",     ".pickle", ".rds",  ".dta", ".sav",   ".mat",    ".shp",     ".gpkg",
                     ".msgpack", ".cbor",   ".bson", ".pb",  ".pdf",   ".doc",    ".docx"});
  // A job can make these itself, line by line.
  const bool text = ends_with_any({".xml", ".html", ".htm", ".yaml", ".yml", ".toml", ".ini", ".md", ".sql",
                                   ".geojson", ".kml", ".gpx", ".svg", ".tab", ".psv"});
  if (!binary && (!text || component["format"])) return;
  component["path"].fail("a sink cannot write " + extension_of(path) +
                         " files; it writes .csv, .tsv, .jsonl, .json and lines of text (.txt)" +
                         (text ? ", and `format` puts one of them under this name" : ""));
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

std::optional<csv_quoting> choose_quoting(const options& component) {
  const auto read_mark = [&](const options& given) {
    const std::string& text = given.text();
    if (text == "none") return csv_quoting::none;
    const bool is_sign = text.size() == 1 && std::ispunct(static_cast<unsigned char>(text[0])) != 0;
    if (!is_sign || text.find_first_of(",;.+-") == 0)
      given.fail(R"(must be `none`, or one sign such as " ' or \)");
    if (choose_delimiter(component, "") == text[0]) given.fail("cannot be the delimiter too");
    return text[0];
  };
  const options quote = component["quote"];
  const options escape = component["escape"];
  if (!quote && !escape) return std::nullopt;
  csv_quoting quoting;
  if (quote) quoting.quote = read_mark(quote);
  if (escape) quoting.escape = read_mark(escape);
  if (quoting.escape == quoting.quote) quoting.escape = csv_quoting::none;
  if (quoting.quote == csv_quoting::none && quoting.escape != csv_quoting::none)
    escape.fail("applies inside quotes, so it cannot go with `quote: none`");
  return quoting;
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

std::uint64_t read_byte_size(const options& given) {
  constexpr std::array<std::pair<std::string_view, double>, 8> units{{{"", 1},
                                                                      {"b", 1},
                                                                      {"kb", 1e3},
                                                                      {"mb", 1e6},
                                                                      {"gb", 1e9},
                                                                      {"kib", 0x1p10},
                                                                      {"mib", 0x1p20},
                                                                      {"gib", 0x1p30}}};
  const std::string text = in_lower_case(given.text());
  double count = 0;
  const std::string_view unit = trimmed(std::from_chars(text.data(), text.data() + text.size(), count).ptr);
  for (const auto& [name, bytes] : units) {
    if (name == unit && count * bytes >= 1 && count * bytes < 1e18)
      return static_cast<std::uint64_t>(count * bytes);
  }
  given.fail("expected a size such as 500kB, 100MB or 1GiB, found '" + given.text() + "'");
}

void require_csv_for(const options& component, std::optional<file_format> format,
                     const std::vector<std::string>& names) {
  for (const auto& name : names) {
    if (component[name] && format != file_format::csv) component[name].fail("applies only to `format: csv`");
  }
}

}  // namespace meander
