#include "apps/setup/command.hpp"

#include <meander/error.hpp>

#include "apps/forms/terminal.hpp"

namespace meander {

const std::vector<options>& arguments::all(const std::string& name) const {
  static const std::vector<options> none;
  const auto found = values_.find(name);
  return found == values_.end() ? none : found->second;
}

std::string arguments::text(const std::string& name, const std::string& otherwise) const {
  return has(name) ? all(name).back().text() : otherwise;
}

std::vector<std::string> arguments::texts(const std::string& name) const {
  std::vector<std::string> texts;
  for (const options& value : all(name)) texts.push_back(value.text());
  return texts;
}

std::vector<std::string> arguments::listed(const std::string& name) const {
  std::vector<std::string> items;
  for (const std::string& text : texts(name)) {
    for (std::string& item : split_at(',', text)) items.push_back(std::move(item));
  }
  return items;
}

int exit_status_of(const std::function<int()>& body) {
  try {
    return body();
  } catch (const job_error& error) {
    say(error.what());  // It starts with its place, which editors can follow.
    return exit_usage;
  } catch (const usage_error& error) {
    say(std::string("meander: ") + error.what());
    return exit_usage;
  } catch (const std::exception& error) {
    say(std::string("meander: ") + error.what());
    return exit_failed;
  }
}

}  // namespace meander
