// A connection manager on CAF's I/O module: one broker with raw scribes. BASP is not used, since it has no
// flow control, allocates by declared lengths before its handshake, and routes through third nodes.

#include "actors/runtime/net/tcp_network.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/scribe.hpp>
#include <caf/send.hpp>
#include <system_error>
#include <thread>

#include "actors/runtime/net/link_filter.hpp"
#include "actors/runtime/net/sockets.hpp"
#include "actors/runtime/net/tcp_inbox.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

using inbox_atom = caf::atom_constant<caf::atom("inbox")>;
using alarm_atom = caf::atom_constant<caf::atom("alarm")>;
using caf::io::connection_handle;

constexpr duration connect_timeout = std::chrono::seconds(2);
constexpr std::size_t least_read_bytes = std::size_t{4} << 10;
constexpr std::size_t most_read_bytes = std::size_t{256} << 10;

struct broker_parts {
  node_info info;
  link_settings settings;
  descriptor listening;
  link_filter* filter = nullptr;
  /// Shared with the dialling threads, which may outlive the network: name resolution cannot be cancelled.
  std::shared_ptr<tcp_inbox> inbox = std::make_shared<tcp_inbox>();
  network_listener* listener = nullptr;
};

/// Runs on the multiplexer's thread. A connection's id is its scribe's handle, which is its descriptor.
class link_broker final : public caf::io::broker, private transport, private network_listener {
 public:
  link_broker(caf::actor_config& config, broker_parts* parts)
      : caf::io::broker(config),
        parts_(*parts),
        manager_(parts->info, parts->settings, system_clock(),
                 parts->filter != nullptr ? *parts->filter : sockets(), *this) {
    if (parts_.filter == nullptr) return;
    parts_.filter->attach(sockets(), manager_);
    events_ = parts_.filter;
  }

 private:
  transport& sockets() { return *this; }

  caf::behavior make_behavior() override {
    add_doorman(parts_.listening.release());
    // CAF would end the broker quietly, and leave a node that is deaf but alive.
    set_exception_handler([](std::exception_ptr& thrown) -> caf::error {
      [&]() noexcept { std::rethrow_exception(thrown); }();
      return {};
    });
    return {
        [this](const caf::io::new_connection_msg& event) {
          prepare(event.handle);
          events_->accepted(event.handle.id(), remote_addr(event.handle));
          advance();
        },
        [this](const caf::io::new_data_msg& event) {
          // CAF clears its whole buffer after each read, so the buffer follows the traffic.
          const auto next_read = std::clamp(4 * event.buf.size(), least_read_bytes, most_read_bytes);
          configure_read(event.handle, caf::io::receive_policy::at_most(next_read));
          events_->received(event.handle.id(), {event.buf.data(), event.buf.size()});
          advance();
        },
        [this](const caf::io::data_transferred_msg& event) {
          if (event.remaining > 0) return;
          events_->written(event.handle.id());
          advance();
        },
        [this](const caf::io::connection_closed_msg& event) {
          shutdown(static_cast<int>(event.handle.id()), SHUT_RDWR);  // As in close().
          events_->closed(event.handle.id());
          advance();
        },
        [this](const caf::io::acceptor_closed_msg&) {
          link_failed(parts_.info.address, {failure::kind::unavailable, "the listening socket was closed"});
        },
        [this](inbox_atom) {
          for (auto& request : parts_.inbox->take()) {
            std::visit([this](auto& each) { this->carry_out(each); }, request);
          }
          advance();
        },
        [this](alarm_atom, std::int64_t set_for) {
          if (instant(set_for) == alarm_) alarm_ = instant::max();
          advance();
        },
    };
  }

  void advance() {
    const auto due = events_->advance();
    if (due >= alarm_) return;
    alarm_ = due;
    const auto delay = std::max(due - system_clock().now(), duration::zero());
    // With no sender, an alarm left in the mailbox at shutdown cannot keep the broker alive. CAF's
    // delayed_anon_send() names one all the same.
    auto alarm = caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, alarm_atom::value,
                                           std::int64_t{due.count()});
    clock().schedule_message(clock().now() + delay, ctrl(), std::move(alarm));
  }

  void prepare(connection_handle handle) {
    tune_for_link(static_cast<int>(handle.id()));
    ack_writes(handle, true);
    configure_read(handle, caf::io::receive_policy::at_most(least_read_bytes));
  }

  void carry_out(const tcp_inbox::connect& request) { manager_.connect(request.address); }
  void carry_out(const tcp_inbox::stop_connecting& request) { manager_.stop_connecting(request.address); }
  void carry_out(const tcp_inbox::join_cluster& request) { manager_.join_cluster(request.cluster); }

  void carry_out(tcp_inbox::send& request) {
    if (request.link != parts_.inbox->link_number(request.peer)) return;
    manager_.send(request.peer, request.priority, std::move(request.frame));
  }

  void carry_out(tcp_inbox::dial_outcome& outcome) {
    if (!outcome.socket) return events_->dial_failed(outcome.address, outcome.socket.error());
    const auto handle = add_scribe(outcome.socket->release());
    prepare(handle);
    events_->dialled(handle.id(), outcome.address);
  }

  void dial(const std::string& address) override {
    try {
      std::thread([inbox = parts_.inbox, address] {
        inbox->put(tcp_inbox::dial_outcome{address, connect_to(address, connect_timeout)});
      }).detach();
    } catch (const std::system_error& error) {
      const failure cause{failure::kind::unavailable, "cannot connect to " + address + ": " + error.what()};
      parts_.inbox->put(tcp_inbox::dial_outcome{address, cause});
    }
  }

  void write(connection_id id, std::vector<char>& bytes) override {
    const auto handle = connection_handle::from_int(id);
    wr_buf(handle).swap(bytes);
    flush(handle);
  }

  void finish_writing(connection_id id) override { shutdown(static_cast<int>(id), SHUT_WR); }

  void close(connection_id id) override {
    // CAF keeps a socket until its writes are done or fail, which for a frozen peer would be for ever.
    shutdown(static_cast<int>(id), SHUT_RDWR);
    // The scribe is left to find that out. If CAF closed it in the turn of its loop that opened it, it would
    // never be freed, nor would its socket.
    if (const auto scribe = take(connection_handle::from_int(id))) scribe->set_parent(nullptr);
  }

  bool cleanup(caf::error&& reason, caf::execution_unit* host) override {
    for (const auto& handle : connections()) close(handle.id());
    return caf::io::broker::cleanup(std::move(reason), host);
  }

  void link_up(const node_info& peer) override {
    parts_.inbox->link_up(peer.id);
    parts_.listener->link_up(peer);
  }

  void link_down(node_id peer, const std::string& cause) override {
    parts_.inbox->link_down(peer);
    parts_.listener->link_down(peer, cause);
  }

  void received(node_id peer, std::string frame) override {
    parts_.listener->received(peer, std::move(frame));
  }

  void link_failed(const std::string& address, const failure& cause) override {
    parts_.listener->link_failed(address, cause);
  }

  broker_parts& parts_;
  connection_manager manager_;
  transport_listener* events_ = &manager_;
  instant alarm_ = instant::max();
};

struct io_only_config : caf::actor_system_config {
  io_only_config() {
    load<caf::io::middleman>();
    set("scheduler.policy", caf::atom("sharing"));  // Its workers sleep while idle.
    set("scheduler.max-threads", 1);
    set("middleman.workers", 0);
    set("middleman.attach-utility-actors", true);
    set("middleman.max-consecutive-reads", 1);  // One busy link must not hold up the others.
  }
};

class tcp_network final : public network {
 public:
  explicit tcp_network(broker_parts parts) : parts_(std::move(parts)) {}

  ~tcp_network() override {
    parts_.inbox->close();
    if (!system_) return;
    // From the loop, and so in a later turn than the one that opened the listening socket. See close().
    system_->middleman().backend().post(
        [broker = broker_] { caf::anon_send_exit(broker, caf::exit_reason::user_shutdown); });
  }

  std::string address() const override { return parts_.info.address; }

  void start(network_listener& listener) override {
    invariant(!broker_, "a network is started once");
    parts_.listener = &listener;
    auto& system = system_.emplace(config_);
    caf::actor_config on_multiplexer{&system.middleman().backend()};
    broker_ = system.spawn_class<link_broker, caf::no_spawn_options>(on_multiplexer, &parts_);
    const auto wake = [this] { caf::anon_send(broker_, inbox_atom::value); };
    parts_.inbox->open(wake);
    wake();
  }

  void connect(const std::string& address) override { parts_.inbox->put(tcp_inbox::connect{address}); }

  void stop_connecting(const std::string& address) override {
    parts_.inbox->put(tcp_inbox::stop_connecting{address});
  }

  void send(node_id peer, lane priority, std::string frame) override {
    parts_.inbox->put(tcp_inbox::send{.peer = peer, .priority = priority, .frame = std::move(frame)});
  }

  void join_cluster(std::uint64_t cluster) override { parts_.inbox->put(tcp_inbox::join_cluster{cluster}); }

 private:
  broker_parts parts_;
  io_only_config config_;
  std::optional<caf::actor_system> system_;  ///< Its destructor waits for the broker to end.
  caf::actor broker_;
};

result<link_settings> link_settings_of(const tcp_settings& settings) {
  if (settings.heartbeat_interval <= duration::zero() ||
      settings.heartbeat_timeout < 2 * settings.heartbeat_interval) {
    return failure{
        failure::kind::invalid,
        "the heartbeat interval must be above zero, and the heartbeat timeout at least twice as long"};
  }
  link_settings links{.heartbeat_interval = settings.heartbeat_interval,
                      .heartbeat_timeout = settings.heartbeat_timeout};
  if (!settings.tls) return links;
  auto context = tls_context::load(*settings.tls);
  if (!context) return context.error();
  if (auto checked = context->check_own_certificate(settings.info.name); !checked) return checked.error();
  links.tls = std::move(*context);
  return links;
}

}  // namespace

result<std::unique_ptr<network>> open_tcp_network(const tcp_settings& settings) {
  invariant(settings.info.id != 0, "a node has an id");
  auto links = link_settings_of(settings);
  if (!links) return links.error();
  auto listening = listen_on(settings.listen);
  if (!listening) return listening.error();

  auto reached_at = listening->reached_at;
  if (settings.advertise) {
    const auto advertised = parse_address(*settings.advertise);
    if (!advertised) return advertised.error();
    reached_at = {advertised->host, advertised->port != 0 ? advertised->port : reached_at.port};
  }
  auto info = settings.info;
  info.address = to_string(reached_at);
  if (encode(wire::notice{wire::hello{info}}).size() > wire::max_chunk_bytes) {
    return failure{failure::kind::invalid,
                   "the node's name, labels and plug-in names exceed 64 KiB together"};
  }
  return std::unique_ptr<network>(std::make_unique<tcp_network>(
      broker_parts{std::move(info), std::move(*links), std::move(listening->socket), settings.filter}));
}

}  // namespace meander
