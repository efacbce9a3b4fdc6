#include <meander/source.hpp>

#include <condition_variable>
#include <mutex>

namespace meander {

bool wait_for(std::chrono::milliseconds pause, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
  return !stop.stop_requested();
}

void source_batch_base::reject(std::string_view reason, std::string_view original) {
  admit(timed_, reason.size() + original.size());
  out_.rejected.push_back({before_ + count_, detail::as_utf8(reason), detail::as_utf8(original)});
}

std::uint64_t source_batch_base::close() {
  const std::uint64_t last = before_ + count_;
  if (out_.rejected.empty()) return last;
  auto rejection = out_.rejected.begin();
  for (std::uint64_t place = before_ + 1; place <= last; ++place) {
    if (rejection != out_.rejected.end() && rejection->place == place) {
      ++rejection;
    } else {
      out_.places.push_back(place);
    }
  }
  return last;
}

void source_batch_base::refuse() const {
  const std::string source = "the source '" + task_.component + "' ";
  if (count_ == limit_) throw fatal_error(source + "went on emitting after its batch was full()");
  if (timed_) throw fatal_error(source + "declares event_time, but emitted a record without a time");
  throw fatal_error(source + "emitted a record with a time, but does not declare event_time");
}

}  // namespace meander
