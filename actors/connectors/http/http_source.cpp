// Takes records from POST requests, and answers each once its records are durable.

#include <fmt/core.h>

#include <meander/error.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/http/http_posts.hpp"
#include "actors/connectors/http/request_body.hpp"
#include "actors/connectors/http/seen_keys.hpp"
#include "actors/connectors/location.hpp"
#include "actors/connectors/outgoing.hpp"
#include "actors/connectors/retries.hpp"
#include "actors/connectors/secret.hpp"
#include "actors/connectors/timed_source.hpp"
#include "storage/base/http/url.hpp"

namespace meander {
namespace endpoints {
namespace {

struct http_source_plan {
  location listen;
  std::optional<secret> token;
  std::string certificate_file;
  std::string key_file;
  std::size_t remembered_keys = 4096;
  declared_types types;
  std::optional<time_reader> time;
  /// Otherwise a request with a bad record is refused whole, so that no client can fail the job.
  bool takes_bad_records = false;
};

class http_source final : public source_operation {
 public:
  http_source(http_source_plan plan, const task_context& task)
      : plan_(std::move(plan)), task_(task), keys_(plan_.remembered_keys) {}
  ~http_source() override { queue_.close(); }

  void restore(std::string_view position) override {
    detail::byte_reader in(position);
    last_place_ = in.number<std::uint64_t>();
    keys_.restore(in);
    in.expect_end();
  }

  std::string position() const override {
    std::string bytes;
    detail::put_number(bytes, last_place_);
    keys_.save(bytes);
    return bytes;
  }

  void durable(std::string_view position) override {
    queue_.durable(detail::byte_reader(position).number<std::uint64_t>());
  }

  void start() override {
    if (plan_.token) service_.token = plan_.token->read(*task_.files);
    if (!plan_.certificate_file.empty()) {
      require_readable(plan_.certificate_file, *task_.files);
      require_readable(plan_.key_file, *task_.files);
    }
    // The attempt before this one may still have the port.
    constexpr retry_rule briefly{.retries = 7, .backoff = std::chrono::milliseconds(20)};
    briefly.persist(task_.stop, [this] {
      server_ = serve_posts(plan_.listen, plan_.certificate_file, plan_.key_file, service_);
    });
  }

  void read(std::size_t limit, source_output& out) override {
    incoming_records records(out, last_place_, time());
    while (!records.is_full(limit)) {
      if (!current_) {
        auto request = queue_.take(/*wait=*/records.size() == 0, task_.stop);
        if (!request) break;
        if (!begin(std::move(request))) continue;
      }
      go_on(records, limit, out);
    }
  }

 private:
  /// A request whose records are being taken.
  struct open_request {
    open_request(std::shared_ptr<const posted_request> given, const declared_types& types)
        : request(std::move(given)), body(request->body, types) {}

    std::shared_ptr<const posted_request> request;
    request_body body;
    std::optional<std::uint64_t> key;
    std::uint64_t taken = 0;
    std::uint64_t rejected = 0;
  };

  time_reader* time() { return plan_.time ? &*plan_.time : nullptr; }

  /// Returns false if that has settled the request.
  bool begin(std::shared_ptr<const posted_request> request) {
    const std::string& key = request->idempotency_key;
    const auto hash = key.empty() ? std::nullopt : std::optional(keys_.hash_of(key));
    if (hash && keys_.is_complete(*hash)) {
      queue_.answer({200, R"({"accepted":0,"rejected":0,"duplicate":true})"}, last_place_);
      return false;
    }
    current_ = std::make_unique<open_request>(std::move(request), plan_.types);
    if (const auto mistake = plan_.takes_bad_records ? std::nullopt : current_->body.find_mistake(time())) {
      queue_.answer(http_answer::refusal(400, *mistake), 0);
      current_.reset();
      return false;
    }
    current_->key = hash;
    const std::uint64_t taken_before = hash ? keys_.taken(*hash) : 0;
    for (; current_->taken < taken_before && !current_->body.at_end(); ++current_->taken)
      current_->body.skip();
    return true;
  }

  void go_on(incoming_records& records, std::size_t limit, const source_output& out) {
    open_request& open = *current_;
    const std::size_t rejected_before = out.rejected.size();
    for (; !open.body.at_end() && !records.is_full(limit); ++open.taken) open.body.take(records);
    open.rejected += out.rejected.size() - rejected_before;
    last_place_ = records.last_place();
    if (open.key && open.taken > 0) keys_.note(*open.key, open.taken, open.body.at_end());
    if (!open.body.at_end()) return;
    queue_.answer({200, fmt::format(R"({{"accepted":{},"rejected":{},"duplicate":false}})",
                                    open.taken - open.rejected, open.rejected)},
                  last_place_);
    current_.reset();
  }

  http_source_plan plan_;
  const task_context& task_;
  std::uint64_t last_place_ = 0;
  seen_keys keys_;
  std::unique_ptr<open_request> current_;

  request_queue queue_;
  posting_service service_{queue_};
  std::unique_ptr<http::server> server_;
};

blueprint configure_http_source(const component_setup& setup) {
  const options& given = setup.options;
  blueprint design;
  http_source_plan plan{.listen = location_from(given["listen"], nullptr),
                        .token = secret::if_given(given["token"], setup, design),
                        .certificate_file = library_file(given["certificate_file"], setup, design),
                        .key_file = library_file(given["key_file"], setup, design),
                        .types = declared_types::from(given),
                        .time = time_reader::from(given),
                        .takes_bad_records = tolerates_bad_records(given)};
  if (plan.listen.host == "localhost") plan.listen.host = "127.0.0.1";
  if (!plan.token && !http::is_loopback_host(plan.listen.host))
    given["listen"].fail("beyond loopback, a source needs a `token`");
  if (plan.certificate_file.empty() != plan.key_file.empty())
    given.fail("`certificate_file` and `key_file` go together");
  if (const options count = given["remember_keys"]) plan.remembered_keys = count.integer_between(1, 100'000);

  design.structure = structure::source;
  design.output = &table::table_type();
  design.types = plan.types.for_plan();
  set_timed_source(design, plan.time, look_ahead::impossible,
                   [plan](const auto& time, const task_context& task) {
                     return std::make_unique<http_source>(with_time(plan, time), task);
                   });
  design.describe_place = [name = setup.name](std::uint64_t place) {
    return fmt::format("{} record {}", name, place);
  };
  design.state_layout = "idempotency keys";
  design.pinned = !given["shared"] || !given["shared"].boolean();
  return design;
}

}  // namespace
}  // namespace endpoints

component_type http_source_type() {
  std::vector<option_help> help{
      {"listen", "HOST:PORT"},
      {"token", "{env: NAME} or {file: PATH}: what requests must give as a bearer token"},
      {"certificate_file", "serves HTTPS with this PEM certificate"},
      {"key_file", "the certificate's key"},
      declared_types::help(),
      {"remember_keys", "how many of the latest idempotency keys are known (default: 4096)"},
      {"shared", "every node can listen at this address, and clients find it, so the source may move"}};
  for (auto& each : time_reader::help()) help.push_back(std::move(each));
  return {"http_source", "Takes records from HTTP requests", std::move(help),
          endpoints::configure_http_source};
}

}  // namespace meander
