#include "actors/connectors/file/parsing_pool.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace meander {

std::size_t parsing_threads() {
  // More would wait for the one thread that reads and cuts a file.
  static const std::size_t count = std::clamp(std::thread::hardware_concurrency(), 1U, 8U) - 1;
  return count;
}

void offer_to_parsing_pool(std::function<void()> work) {
  if (parsing_threads() == 0) return;
  // Never destroyed, since a source may still be reading as the process exits.
  static auto* const pool = new boost::asio::thread_pool(parsing_threads());
  boost::asio::post(*pool, std::move(work));
}

}  // namespace meander
