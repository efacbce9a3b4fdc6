#include "storage/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>

namespace meander {
namespace {

spdlog::level::level_enum to_spdlog(log_level level) {
  using namespace spdlog::level;
  constexpr std::array levels{debug, info, warn, err, off};
  return levels.at(static_cast<std::size_t>(level));
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("meander", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    made.set_level(spdlog::level::off);
    return made;
  }();
  return instance;
}

}  // namespace

void set_log_level(log_level lowest) {
  logger().set_level(to_spdlog(lowest));
}

void log(log_level level, std::string_view message) {
  logger().log(to_spdlog(level), spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace meander
