#include "storage/base/http/client.hpp"

#include <fcntl.h>
#include <openssl/x509.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <new>
#include <tuple>

#include "storage/base/http/libcurl.hpp"
#include "storage/base/sigpipe_guard.hpp"

namespace meander::http {
namespace {

using problem = outcome::problem;

/// One request, from its options to its outcome.
class transfer {
 public:
  transfer(const libcurl& curl, CURLM* multi, const request& asked)
      : curl_(curl), multi_(multi), asked_(asked), easy_(curl.easy_init()) {
    if (easy_ == nullptr) throw std::bad_alloc();
  }
  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;
  ~transfer() {
    curl_.multi_remove_handle(multi_, easy_);
    curl_.easy_cleanup(easy_);
    curl_.slist_free_all(headers_);
  }

  /// With `asks_first`, the body waits up to a second for the server's leave.
  outcome run(const tls_files& files, bool asks_first) {
    set_route();
    set_trust(files);
    set_message(asks_first);
    if (!unusable_.empty()) return {problem::unusable, unusable_};
    const CURLcode code = perform();
    if (thrown_) std::rethrow_exception(thrown_);
    constexpr curl_off_t a_day = 24 * 3600;
    outcome ended{.what = problem_of(code),
                  .status = status(),
                  .retry_after = std::chrono::seconds(
                      std::clamp<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 0, a_day))};
    if (ended.what == problem::untrusted)
      ended.detail = X509_verify_cert_error_string(info<long>(CURLINFO_SSL_VERIFYRESULT));
    was_cut_off_ = code == CURLE_SEND_ERROR && ended.status == 0;
    return ended;
  }

  /// Whether the server hung up before the request was complete, and no response was read.
  bool was_cut_off() const { return was_cut_off_; }

 private:
  void set(CURLoption option, auto value) {
    if (curl_.easy_setopt(easy_, option, value) != CURLE_OK)
      unusable_ = "libcurl refuses option " + std::to_string(option) + "; version 7.85 or later is needed";
  }

  template <class Number>
  Number info(CURLINFO which) const {
    Number number = 0;
    curl_.easy_getinfo(easy_, which, &number);
    return number;
  }

  int status() const {
    const long code = info<long>(CURLINFO_RESPONSE_CODE);
    return code < 200 ? 0 : static_cast<int>(code);
  }

  void set_route() {
    set(CURLOPT_URL, asked_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_DISALLOW_USERNAME_IN_URL, 1L);
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_SSL_ENABLE_ALPN, 0L);
    // A server that has moved is found at the next try.
    set(CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, std::max<long>(asked_.connect_timeout.count(), 1));
    set(CURLOPT_SOCKOPTFUNCTION, &on_socket);
    set(CURLOPT_PREREQFUNCTION, &on_connected);
    set(CURLOPT_PREREQDATA, this);
  }

  void set_trust(const tls_files& files) {
    if (!files.authority.empty()) {
      set(CURLOPT_CAINFO, files.authority.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    } else {
      if (const char* file = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, file);
      if (const char* folder = std::getenv("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder);
    }
    if (files.certificate.empty()) return;
    set(CURLOPT_SSLCERT, files.certificate.c_str());
    set(CURLOPT_SSLKEY, files.key.c_str());
  }

  void set_message(bool asks_first) {
    for (const auto& [name, value] : asked_.headers) {
      if (value.find_first_of("\r\n") != std::string::npos)
        unusable_ = "the header " + name + " is not one line";
      // With a colon and no value, libcurl would leave the header out.
      add_header(value.find_first_not_of(' ') == std::string::npos ? name + ";" : name + ": " + value);
    }
    // Left to itself, libcurl would ask before each large body, and lose a second where that is not known.
    add_header(asks_first ? "Expect: 100-continue" : "Expect:");
    set(CURLOPT_HTTPHEADER, headers_);
    set(CURLOPT_USERAGENT, "meander");
    if (asked_.body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(asked_.body->size()));
      set(CURLOPT_POSTFIELDS, asked_.body->empty() ? "" : asked_.body->data());
    }
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
  }

  void add_header(const std::string& line) {
    curl_slist* longer = curl_.slist_append(headers_, line.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    headers_ = longer;
  }

  static int on_socket(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
  }

  /// When a kept connection ends without an answer, libcurl would send the request again on a new one. Only
  /// the caller knows whether that is safe.
  static int on_connected(void* self, char* /*ip*/, char* /*own_ip*/, int /*port*/, int /*own_port*/) {
    transfer& own = *static_cast<transfer*>(self);
    const bool again = std::exchange(own.sent_, true);
    return again && !own.asked_.idempotent ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    transfer& own = *static_cast<transfer*>(self);
    try {
      own.hung_up_ = size > 0 && own.asked_.receive && !own.asked_.receive(own.status(), {bytes, size});
    } catch (...) {
      own.thrown_ = std::current_exception();
    }
    return own.hung_up_ || own.thrown_ ? 0 : size;
  }

  auto progress() const {
    return std::tuple(sent_, info<curl_off_t>(CURLINFO_SIZE_UPLOAD_T), status(),
                      info<curl_off_t>(CURLINFO_SIZE_DOWNLOAD_T));
  }

  /// libcurl's blocking call can neither be woken nor time a silence to less than seconds.
  CURLcode perform() {
    using steady = std::chrono::steady_clock;
    const std::stop_callback wake(asked_.stop, [this] { curl_.multi_wakeup(multi_); });
    if (curl_.multi_add_handle(multi_, easy_) != CURLM_OK) return CURLE_FAILED_INIT;
    auto seen = progress();
    for (auto deadline = steady::time_point::max(); !asked_.stop.stop_requested();) {
      int count = 0;
      if (curl_.multi_perform(multi_, &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const CURLMsg* done = curl_.multi_info_read(multi_, &count)) return done->data.result;
      const auto now = steady::now();
      if (const auto latest = progress(); latest != seen) {
        seen = latest;
        deadline = now + asked_.silence;
      }
      if (now >= deadline) return CURLE_OPERATION_TIMEDOUT;
      const auto wait = ceil<std::chrono::milliseconds>(
          std::min<steady::duration>(deadline - now, std::chrono::minutes(1)));
      if (curl_.multi_poll(multi_, nullptr, 0, static_cast<int>(wait.count()), nullptr) != CURLM_OK)
        return CURLE_FAILED_INIT;
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  problem problem_of(CURLcode code) const {
    if (code == CURLE_OK || hung_up_) return problem::none;
    if (sent_) return problem::broken;
    switch (code) {
      case CURLE_SSL_CONNECT_ERROR:
        return problem::no_handshake;
      case CURLE_SSL_CACERT_BADFILE:
      case CURLE_SSL_CERTPROBLEM:
        return problem::bad_tls_file;
      case CURLE_PEER_FAILED_VERIFICATION:
        // The name is checked apart from the chain, and leaves the verdict unspecified.
        return info<long>(CURLINFO_SSL_VERIFYRESULT) > X509_V_ERR_UNSPECIFIED ? problem::untrusted
                                                                              : problem::wrong_name;
      default:
        return problem::no_connection;
    }
  }

  const libcurl& curl_;
  CURLM* multi_;
  const request& asked_;
  CURL* easy_;
  curl_slist* headers_ = nullptr;
  std::string unusable_;
  bool sent_ = false;
  bool hung_up_ = false;
  bool was_cut_off_ = false;
  std::exception_ptr thrown_;  ///< By the receiver. It must not pass through libcurl.
};

}  // namespace

outcome client::send(const request& asked) {
  const result<libcurl>& curl = libcurl::loaded();
  if (!curl) return {problem::unusable, curl.error().message};
  const sigpipe_guard guard;
  if (!multi_) multi_.reset(curl->multi_init());
  if (!multi_) throw std::bad_alloc();
  {
    transfer first(*curl, multi_.get(), asked);
    outcome ended = first.run(files_, /*asks_first=*/false);
    if (!first.was_cut_off()) return ended;
  }
  // After a failed write libcurl reads no more, and so misses a refusal that came with the hang-up, such as
  // an early 413. The server never had the whole request, so it can be sent again.
  return transfer(*curl, multi_.get(), asked).run(files_, /*asks_first=*/true);
}

void client::closer::operator()(void* multi) const {
  const sigpipe_guard guard;
  libcurl::loaded()->multi_cleanup(multi);
}

}  // namespace meander::http
