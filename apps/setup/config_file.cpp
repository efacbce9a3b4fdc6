#include "apps/setup/config_file.hpp"

#include "apps/forms/job_file_parts.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

std::vector<options> values_of(const options& entry, const parameter& flag, const std::string& folder) {
  const auto value = [](std::string text, const options& written) {
    return options::scalar(std::move(text)).placed_at(written.place());
  };
  std::vector<options> values;
  if (flag.value == "K=V" && entry.type() == options::kind::map) {
    for (const options& pair : entry.entries())
      values.push_back(value(pair.name() + "=" + pair.text(), pair));
    return values;
  }
  for (const options& item : flag.repeats ? entry.items() : std::vector{entry}) {
    if (item.text().empty()) item.fail("a value is missing");
    const bool relative = (flag.value == "FILE" || flag.value == "DIR") && !item.text().starts_with('/');
    values.push_back(relative ? value(folder + "/" + item.text(), item) : item);
  }
  return values;
}

}  // namespace

arguments with_config_file(arguments given, const std::string& path, const parameters& flags) {
  const auto bytes = read_small_file(path);
  if (!bytes) throw usage_error(bytes.error().message);
  const job_file_parts::text_origin origin{.name = path};
  const options root = job_file_parts::parse_yaml(job_file_parts::decode_text(*bytes, origin), origin);
  if (!root) return given;

  std::vector<std::string> names;
  for (const parameter& flag : flags) {
    if (!flag.help.empty()) names.push_back(flag.name);
  }
  root.allow_only(names);
  const std::string folder = parent_folder(need(absolute_path(path)));
  for (const parameter& flag : flags) {
    const options entry = root[flag.name];
    if (entry && !given.has(flag.name)) given.set(flag.name, values_of(entry, flag, folder));
  }
  return given;
}

}  // namespace meander
