#include "storage/kv/rocks/disk_reserve.hpp"

#include <algorithm>
#include <cerrno>

namespace meander {
namespace {

constexpr std::uint64_t least_draw_bytes = 4096;
/// Few writes should have to wait for it to grow.
constexpr std::uint64_t growth_bytes = std::uint64_t{256} << 10;

/// ENOSPC or EDQUOT, if that is why `action` failed, and otherwise 0.
int lack_of_space(const result<>& outcome, std::string_view action, const std::string& path) {
  for (const int error : {ENOSPC, EDQUOT}) {
    if (!outcome && outcome.error() == disk_failure(action, path, error)) return error;
  }
  return 0;
}

}  // namespace

result<> disk_reserve::hold(std::uint64_t bytes) {
  const std::scoped_lock guard(mutex_);
  if (!open() || size_bytes_ >= bytes || resize(bytes + growth_bytes)) return {};
  const int error = lack_of_space(resize(bytes), "truncate", path_);
  return error == 0 ? result<>() : disk_failure("make room in", parent_folder(path_), error);
}

void disk_reserve::aim_at(std::uint64_t bytes, std::uint64_t surplus_bytes) {
  const std::scoped_lock guard(mutex_);
  aim_bytes_ = bytes;
  if (size_bytes_ > bytes + surplus_bytes) static_cast<void>(resize(bytes));
}

void disk_reserve::refill() {
  const std::scoped_lock guard(mutex_);
  if (size_bytes_ >= aim_bytes_ || !open()) return;
  for (std::uint64_t step = aim_bytes_; size_bytes_ < aim_bytes_ && step >= least_draw_bytes; step /= 2)
    static_cast<void>(resize(std::min(aim_bytes_, size_bytes_ + step)));
}

result<> disk_reserve::draw_for(std::string_view action, const std::string& path, std::uint64_t bytes,
                                const std::function<result<>()>& attempt) {
  const auto lacks_space = [&](const result<>& outcome) { return lack_of_space(outcome, action, path) != 0; };
  auto outcome = attempt();
  if (!lacks_space(outcome)) return outcome;
  // The lock also keeps the reserve from growing into what it has just given.
  const std::scoped_lock guard(mutex_);
  if (!open()) return outcome;
  for (auto drawn = std::max(bytes, least_draw_bytes); lacks_space(outcome) && size_bytes_ > 0; drawn *= 2) {
    if (!resize(size_bytes_ - std::min(size_bytes_, drawn))) break;
    outcome = attempt();
  }
  return outcome;
}

result<> disk_reserve::open() {
  if (file_) return {};
  auto file = files_.open(path_, disk::access::write);
  const auto size = file ? (*file)->size() : file.error();
  if (!size) return size.error();
  file_ = std::move(*file);
  size_bytes_ = *size;
  return {};
}

result<> disk_reserve::resize(std::uint64_t bytes) {
  auto resized = file_->truncate(bytes);
  if (resized) size_bytes_ = bytes;
  return resized;
}

}  // namespace meander
