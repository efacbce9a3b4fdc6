#include "storage/metadata/etcd/maintenance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "storage/base/log.hpp"

namespace meander {
namespace {

constexpr std::chrono::seconds brief_call(2);
/// Compacting and defragmenting take time in proportion to the database.
constexpr std::chrono::seconds long_call(600);
constexpr std::chrono::seconds recovery_patience(3);
constexpr std::chrono::seconds check_interval(60);
constexpr std::int64_t checks_per_quota = 32;
/// What etcd reckons for a revision, beside its key and value.
constexpr std::int64_t revision_overhead_bytes = 256;
constexpr std::int64_t default_quota_bytes = std::int64_t{2} << 30;
/// For an etcd without a quota: the largest size that its manual advises.
constexpr std::int64_t largest_advised_bytes = std::int64_t{8} << 30;

bool is_nearly_full(std::int64_t bytes, std::int64_t quota) {
  return bytes >= quota / 4 * 3;
}

}  // namespace

etcd_maintenance::etcd_maintenance(std::shared_ptr<etcd_client> client)
    : client_(std::move(client)), defragmented_at_(client_->members()) {
  for (std::size_t member = 0; member < client_->members(); ++member) {
    auto made = client_->connect(member);
    connections_.push_back(made ? std::move(*made) : nullptr);
  }
  thread_ = std::thread([this] { run(); });
}

etcd_maintenance::~etcd_maintenance() {
  std::unique_lock guard(mutex_);
  stopping_ = true;
  state_changed_.notify_all();
  interrupt_until(connections_, guard, state_changed_, stopped_);
  guard.unlock();
  thread_.join();
}

void etcd_maintenance::note_write(std::size_t bytes) {
  const std::scoped_lock guard(mutex_);
  bytes_until_check_ -= static_cast<std::int64_t>(bytes) + revision_overhead_bytes;
  if (bytes_until_check_ > 0 && steady::now() < next_check_) return;
  check_wanted_ = true;
  state_changed_.notify_all();
}

bool etcd_maintenance::recover() {
  std::unique_lock guard(mutex_);
  recovery_wanted_ = true;
  state_changed_.notify_all();
  // While etcd stays full, the caller has better things to do than to wait.
  return !last_recovery_failed_ &&
         state_changed_.wait_for(guard, recovery_patience, [this] { return !recovery_wanted_; }) &&
         !last_recovery_failed_;
}

void etcd_maintenance::run() {
  std::unique_lock guard(mutex_);
  while (true) {
    state_changed_.wait(guard, [this] { return stopping_ || recovery_wanted_ || check_wanted_; });
    if (stopping_) break;
    const bool recovers = recovery_wanted_;
    check_wanted_ = false;
    guard.unlock();
    const bool failed = recovers && !make_room();
    if (!recovers) compact_if_nearly_full();
    guard.lock();
    if (!recovers) continue;
    recovery_wanted_ = false;
    last_recovery_failed_ = failed;
    state_changed_.notify_all();
    state_changed_.wait_for(guard, std::chrono::seconds(1), [this] { return stopping_; });
  }
  stopped_ = true;
  state_changed_.notify_all();
}

// Compacted pages are used again, so the file stops growing without being defragmented.
void etcd_maintenance::compact_if_nearly_full() {
  const std::size_t member = client_->preferred();
  const std::int64_t quota = quota_of(member);
  const auto status = call(member, etcd_request::status(), brief_call);
  if (!status) return;
  {
    const std::scoped_lock guard(mutex_);
    check_wanted_ = false;
    bytes_until_check_ = quota / checks_per_quota;
    next_check_ = steady::now() + check_interval;
  }
  // The revisions since the last check are spared, for watchers that are a little behind.
  const revision last = std::exchange(checked_at_, status->store_revision);
  if (!is_nearly_full(status->used_bytes, quota)) return;
  const revision upto = last == 0 ? checked_at_ : std::min(last, checked_at_);
  if (call(member, etcd_request::compact(upto), long_call)) {
    log(log_level::info,
        fmt::format("etcd uses {} of its {} bytes, so its history up to revision {} is compacted",
                    status->used_bytes, quota, upto));
  }
}

// A member that is out of reach cannot be helped. If it is still full when it takes part again, it raises
// the alarm anew.
bool etcd_maintenance::make_room() {
  std::optional<std::size_t> reached;
  std::vector<std::string> full_members;
  bool all_have_room = true;
  for (std::size_t member = 0; member < client_->members(); ++member) {
    const auto alarms = call(member, etcd_request::list_alarms(), brief_call);
    if (!alarms) continue;
    // Another node was quicker.
    if (alarms->full_members.empty()) return true;
    reached = member;
    full_members = alarms->full_members;
    if (!shrink(member)) all_have_room = false;
  }
  return reached && all_have_room && std::ranges::all_of(full_members, [&](const std::string& id) {
           return static_cast<bool>(call(*reached, etcd_request::disarm(id), brief_call));
         });
}

// Every member is shrunk, since the size that one reports lags behind what it has been sent.
bool etcd_maintenance::shrink(std::size_t member) {
  const std::int64_t quota = quota_of(member);
  const auto status = call(member, etcd_request::status(), brief_call);
  if (!status) return false;
  // Defragmenting blocks the member, and frees nothing more until a key has changed.
  if (defragmented_at_[member] == status->store_revision) return status->file_bytes < quota;
  log(log_level::warning, "etcd has reached its quota, so it is compacted and defragmented");
  // If the revision is compacted already this fails, but only once the member has carried that out.
  const auto compacted = call(member, etcd_request::compact(status->store_revision), long_call);
  if (!compacted && compacted.error().message.find("has been compacted") == std::string::npos) return false;
  if (!call(member, etcd_request::defragment(), long_call)) return false;
  defragmented_at_[member] = status->store_revision;
  const auto after = call(member, etcd_request::status(), brief_call);
  return after && after->file_bytes < quota;
}

std::int64_t etcd_maintenance::quota_of(std::size_t member) {
  const auto quota = quota_in_metrics(post(member, etcd_request::metrics(), brief_call));
  if (quota == 0) return default_quota_bytes;
  return quota < 0 ? largest_advised_bytes : quota;
}

result<etcd_reply> etcd_maintenance::call(std::size_t member, const etcd_request& request,
                                          std::chrono::seconds patience) {
  const std::string text = post(member, request, patience);
  // Some maintenance calls are answered without even a header.
  return text == "{}" ? etcd_reply{} : etcd_reply::parse(text);
}

std::string etcd_maintenance::post(std::size_t member, const etcd_request& request,
                                   std::chrono::seconds patience) {
  if (const std::scoped_lock guard(mutex_); stopping_ || !connections_[member]) return {};
  std::string text;
  const auto posted =
      connections_[member]->post(request.path, request.body, patience, [&](std::string_view bytes) {
        text += bytes;
        return true;
      });
  return posted.problem.empty() ? text : std::string();
}

}  // namespace meander
