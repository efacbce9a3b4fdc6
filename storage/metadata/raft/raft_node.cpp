// libraft 0.15 has faults that its later versions mend. The way in which it is driven here keeps clear of
// them, and each place says which.

#include "storage/metadata/raft/raft_node.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <random>

#include "storage/metadata/raft/raft_structs.hpp"

namespace meander {
namespace {

constexpr unsigned entries_per_snapshot = 256;

unsigned whole_ms(duration span) {
  return static_cast<unsigned>(std::chrono::duration_cast<std::chrono::milliseconds>(span).count());
}

class library_node final : public raft_node {
 public:
  library_node(raft_log log, const settings& chosen, const clock& time, host& owner)
      : log_(std::move(log)), time_(time), owner_(owner), random_(chosen.seed) {
    connect_disk();
    connect_world();
    connect_state_machine();
    invariant(raft_init(&raft_, &io_, &fsm_, chosen.id, "") == 0, "libraft can be set up");
    raft_set_election_timeout(&raft_, whole_ms(chosen.election_timeout));
    raft_set_heartbeat_timeout(&raft_, whole_ms(tick_interval(chosen.election_timeout)));
    raft_set_install_snapshot_timeout(&raft_, whole_ms(chosen.election_timeout * 2));
    raft_set_pre_vote(&raft_, true);
    raft_set_snapshot_threshold(&raft_, entries_per_snapshot);
    raft_set_snapshot_trailing(&raft_, entries_per_snapshot / 4);
    invariant(raft_start(&raft_) == 0, "libraft accepts the store's log");
    finish_calls();
  }
  library_node(const library_node&) = delete;
  library_node& operator=(const library_node&) = delete;
  ~library_node() override { raft_close(&raft_, nullptr); }

  void tick() override {
    on_tick_(&io_);
    finish_calls();
  }

  void receive(std::uint64_t from, rpc::message content) override {
    if (auto* request = std::get_if<rpc::append_entries>(&content)) prepare(*request);
    raft_message message = to_library(from, content);
    on_message_(&io_, &message);
    finish_calls();
    matched_ = std::numeric_limits<std::uint64_t>::max();
  }

  void hurry() override { skipped_ms_ += raft_.election_timeout; }

  const raft_image& image() const override { return log_.image(); }
  raft_servers servers() const override { return from_library(raft_.configuration); }
  bool leads() const override { return raft_.state == RAFT_LEADER; }
  // The library commits its last entry or none, so a leader that is never idle could commit nothing.
  bool is_idle() const override { return leads() && raft_.last_applied == image().end().index; }

  bool has_caught_up(std::uint64_t server) const override {
    for (unsigned index = 0; leads() && index < raft_.configuration.n; ++index) {
      if (raft_.configuration.servers[index].id == server)
        return raft_.leader_state.progress[index].match_index == image().end().index;
    }
    return false;
  }

  // The library would commit an entry of an earlier term by counting its copies, were that its last.
  void propose(const std::string& command) override {
    const raft_buffer buffer = to_library(command);
    invariant(raft_apply(&raft_, &proposal_, &buffer, 1, nullptr) == 0, "a leader can propose");
    finish_calls();
  }

  void change(std::uint64_t server, std::optional<raft_role> role) override {
    const int status = !role ? raft_remove(&raft_, &change_, server, nullptr)
                       : *role == raft_role::spare
                           ? raft_add(&raft_, &change_, server, std::to_string(server).c_str(), nullptr)
                           : raft_assign(&raft_, &change_, server, static_cast<int>(*role), nullptr);
    invariant(status == 0, "an idle leader can change the servers");
    finish_calls();
  }

  const std::optional<failure>& disk_failure() const override { return disk_failure_; }
  bool is_spent() const override { return was_truncated_ || raft_.state == RAFT_UNAVAILABLE; }

 private:
  static library_node& of(raft_io* io) { return *static_cast<library_node*>(io->impl); }
  static library_node& of(raft_fsm* fsm) { return *static_cast<library_node*>(fsm->data); }

  void prepare(rpc::append_entries& request) {
    // The library takes its whole log to match the leader's, also beyond what the leader has sent.
    matched_ = request.prev_index + request.entries.size();
    request.leader_commit = std::min(request.leader_commit, matched_);
    // It crashes on undoing a change of the servers after a snapshot. We start anew from the disk instead.
    raft_.configuration_uncommitted_index = 0;
    // It refuses entries that begin within its snapshot.
    const std::uint64_t first = image().base.index;
    if (request.prev_index >= first || matched_ < first) return;
    const auto known = request.entries.begin() + static_cast<std::ptrdiff_t>(first - request.prev_index);
    request.prev_index = first;
    request.prev_term = std::prev(known)->term;
    request.entries.erase(request.entries.begin(), known);
  }

  /// The library is never told of a failure, from which it does not recover. It is cut off instead.
  int store(const std::function<result<>()>& write) {
    if (disk_failure_) return 0;
    if (const result<> written = write(); !written) disk_failure_ = written.error();
    return 0;
  }

  /// The library expects to hear that a call is done only after it has returned.
  int later(std::function<void()> callback) {
    callbacks_.push_back(std::move(callback));
    return 0;
  }

  void finish_calls() {
    for (; !callbacks_.empty(); callbacks_.pop_front()) callbacks_.front()();
  }

  void connect_disk() {
    io_.load = [](raft_io* io, raft_term* term, raft_id* vote, raft_snapshot** base, raft_index* first,
                  raft_entry** entries, std::size_t* count) {
      const raft_image& stored = of(io).image();
      *term = stored.head.term;
      *vote = stored.head.vote;
      *base = to_library(stored.base);
      *first = stored.base.index + 1;
      *entries = to_library(stored.entries);
      *count = stored.entries.size();
      return 0;
    };
    io_.set_term = [](raft_io* io, raft_term term) {
      return of(io).store([&] { return of(io).log_.set_term(term, 0); });
    };
    io_.set_vote = [](raft_io* io, raft_id vote) {
      return of(io).store([&] { return of(io).log_.set_term(of(io).image().head.term, vote); });
    };
    io_.append = [](raft_io* io, raft_io_append* call, const raft_entry* entries, unsigned count,
                    raft_io_append_cb done) {
      of(io).store([&] { return of(io).log_.append(from_library(std::span(entries, count))); });
      return of(io).later([=] { done(call, 0); });
    };
    io_.truncate = [](raft_io* io, raft_index index) {
      of(io).was_truncated_ = true;
      return of(io).store([&] { return of(io).log_.truncate(index); });
    };
    io_.snapshot_put = [](raft_io* io, unsigned trailing, raft_io_snapshot_put* call,
                          const raft_snapshot* base, raft_io_snapshot_put_cb done) {
      of(io).store([&] { return of(io).log_.put_snapshot(from_library(*base), trailing == 0); });
      return of(io).later([=] { done(call, 0); });
    };
    io_.snapshot_get = [](raft_io* io, raft_io_snapshot_get* call, raft_io_snapshot_get_cb done) {
      return of(io).later([=] { done(call, to_library(of(io).image().base), 0); });
    };
  }

  void connect_world() {
    io_.init = [](raft_io*, raft_id, const char*) { return 0; };
    io_.close = [](raft_io* io, raft_io_close_cb done) { done(io); };
    io_.start = [](raft_io* io, unsigned /*interval_ms*/, raft_io_tick_cb tick, raft_io_recv_cb message) {
      of(io).on_tick_ = tick;
      of(io).on_message_ = message;
      return 0;
    };
    io_.send = [](raft_io* io, raft_io_send* call, const raft_message* message, raft_io_send_cb done) {
      rpc::message content = from_library(*message);
      if (auto* answer = std::get_if<rpc::append_result>(&content);
          answer != nullptr && answer->rejected == 0)
        answer->last_index = std::min(answer->last_index, of(io).matched_);
      if (!of(io).disk_failure_) of(io).owner_.send(message->server_id, std::move(content));
      return of(io).later([=] { done(call, 0); });
    };
    io_.time = [](raft_io* io) -> raft_time {
      const auto now = std::chrono::duration_cast<std::chrono::milliseconds>(of(io).time_.now());
      return static_cast<raft_time>(now.count()) + of(io).skipped_ms_;
    };
    // A follower votes only once its own timeout has passed, so a wide spread would only delay elections.
    io_.random = [](raft_io* io, int least, int most) {
      return least + static_cast<int>(of(io).random_() % static_cast<unsigned>((most - least) / 2 + 1));
    };
  }

  void connect_state_machine() {
    fsm_.apply = [](raft_fsm* fsm, const raft_buffer* command, void** /*result*/) {
      of(fsm).owner_.apply(from_library(*command));
      return 0;
    };
    fsm_.snapshot = [](raft_fsm* fsm, raft_buffer** buffers, unsigned* count) {
      if (of(fsm).has_pending_change()) return RAFT_BUSY;
      *buffers = on_library_heap<raft_buffer>();
      **buffers = to_library(of(fsm).owner_.save());
      *count = 1;
      return 0;
    };
    fsm_.restore = [](raft_fsm* fsm, raft_buffer* saved) {
      of(fsm).owner_.restore(from_library(*saved));
      raft_free(saved->base);
      return 0;
    };
  }

  /// The library would put the servers of a change that is not committed into its snapshot.
  bool has_pending_change() const {
    std::uint64_t index = image().base.index;
    return std::ranges::any_of(image().entries, [&](const raft_image::entry& each) {
      return ++index > raft_.last_applied && each.type == RAFT_CHANGE;
    });
  }

  raft_log log_;
  const clock& time_;
  host& owner_;
  std::mt19937_64 random_;
  std::uint64_t skipped_ms_ = 0;

  raft_io io_{.version = 1, .impl = this};
  raft_fsm fsm_{.version = 1, .data = this};
  struct raft raft_ {};
  struct raft_apply proposal_ {};
  raft_change change_{};
  raft_io_tick_cb on_tick_ = nullptr;
  raft_io_recv_cb on_message_ = nullptr;
  std::deque<std::function<void()>> callbacks_;

  /// The last index of which the message at hand says anything.
  std::uint64_t matched_ = std::numeric_limits<std::uint64_t>::max();
  bool was_truncated_ = false;
  std::optional<failure> disk_failure_;
};

}  // namespace

std::unique_ptr<raft_node> raft_node::start(raft_log log, const settings& chosen, const clock& time,
                                            host& owner) {
  return std::make_unique<library_node>(std::move(log), chosen, time, owner);
}

raft_image::entry raft_node::forced_change(const raft_servers& servers, std::uint64_t term) {
  raft_configuration listed = to_library(servers);
  raft_buffer buffer{};
  invariant(raft_configuration_encode(&listed, &buffer) == 0, "there is memory for the store");
  raft_image::entry made{term, RAFT_CHANGE, from_library(buffer)};
  raft_free(buffer.base);
  raft_configuration_close(&listed);
  return made;
}

}  // namespace meander
