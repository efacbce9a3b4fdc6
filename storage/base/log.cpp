#include "storage/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

namespace meander {
namespace {

constexpr const char* text_pattern = "%Y-%m-%dT%H:%M:%S.%eZ %l: %v";
constexpr const char* json_pattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})";

struct process_log {
  process_log() {
    lines.set_pattern(text_pattern, spdlog::pattern_time_type::utc);
    lines.set_level(spdlog::level::off);
  }

  spdlog::logger lines{"meander", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  log_format format = log_format::text;
  std::string node;
};

process_log& the_log() {
  static process_log instance;
  return instance;
}

spdlog::level::level_enum to_spdlog(log_level level) {
  using namespace spdlog::level;
  constexpr std::array levels{debug, info, warn, err, off};
  return levels.at(static_cast<std::size_t>(level));
}

/// Causes quote users' data, which must neither forge a line nor steer a terminal.
std::string without_controls(std::string_view message) {
  std::string line;
  for (const char letter : message) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 0x7f) {
      line += fmt::format("\\x{:02x}", byte);
    } else {
      line += letter;
    }
  }
  return line;
}

std::string log_member(std::string_view name, std::string_view value) {
  const std::string quoted =
      nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return fmt::format("\"{}\":{}", name, quoted);
}

std::string log_members(std::string_view message, std::initializer_list<log_field> fields) {
  std::string members = the_log().node.empty() ? "" : log_member("node", the_log().node) + ",";
  for (const log_field& field : fields) members += log_member(field.name, field.value) + ",";
  return members + log_member("message", message);
}

}  // namespace

void set_log_level(log_level lowest) {
  the_log().lines.set_level(to_spdlog(lowest));
}

void set_log_format(log_format format, std::string node) {
  the_log().format = format;
  the_log().node = std::move(node);
  the_log().lines.set_pattern(format == log_format::json ? json_pattern : text_pattern,
                              spdlog::pattern_time_type::utc);
}

void log(log_level level, std::string_view message, std::initializer_list<log_field> fields) {
  if (!the_log().lines.should_log(to_spdlog(level))) return;
  const std::string line =
      the_log().format == log_format::json ? log_members(message, fields) : without_controls(message);
  the_log().lines.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace meander
