#include <meander/job.hpp>

#include <array>
#include <charconv>
#include <filesystem>
#include <system_error>

namespace meander {

setting::setting(std::string name, std::initializer_list<setting> entries)
    : name(std::move(name)), content(options::map()) {
  for (const setting& entry : entries) content.set(entry.name, entry.content);
}

options setting::describe_real(double number) {
  std::array<char, 32> digits{};
  return options::scalar(
      {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
}

job::job(const std::string& name) {
  set({"job", name});
}

stream<table> job::add(const std::string& name, const std::string& type,
                       std::initializer_list<setting> settings) {
  declare(name, {}, type, settings);
  return {*this, {name}};
}

job& job::set(setting option) {
  root_.set(std::move(option.name), std::move(option.content));
  return *this;
}

options job::description() const {
  options whole = root_;
  whole.set("components", components_);
  return whole;
}

std::string job::working_directory() {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::current_path(error);
  if (error) throw fatal_error("cannot tell the working directory: " + error.message());
  return path.string();
}

std::string job::declare(const std::string& name, const std::vector<std::string>& inputs) {
  // The prefix lets a component be called "filter", like a built-in type.
  std::string type = "program." + name;
  declare(name, inputs, type, {});
  return type;
}

void job::declare(const std::string& name, const std::vector<std::string>& inputs, const std::string& type,
                  std::initializer_list<setting> settings) {
  if (components_[name]) throw job_error("the job has two components named '" + name + "'");
  options entry = setting(name, {{"type", type}}).content;
  if (!inputs.empty()) entry.set("input", setting("input", inputs).content);
  for (const setting& option : settings) entry.set(option.name, option.content);
  components_.set(name, std::move(entry));
}

void job::configure(const std::vector<std::string>& names, const setting& option) {
  for (const std::string& name : names) {
    options entry = components_[name];
    entry.set(option.name, option.content);
    components_.set(name, std::move(entry));
  }
}

}  // namespace meander
