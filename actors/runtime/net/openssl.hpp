#pragma once

// Ownership of OpenSSL's objects, and its errors as text.

#include <openssl/err.h>

#include <memory>
#include <string>
#include <system_error>

namespace meander::openssl {

template <auto Free>
struct deleter {
  void operator()(auto* object) const { Free(object); }
};

template <class T, auto Free>
using owned = std::unique_ptr<T, deleter<Free>>;

/// The root cause of this thread's last failure. Clears the thread's queue of errors.
inline std::string take_error() {
  const auto code = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown error";
}

/// A passphrase callback that fails, where OpenSSL's own would wait at the terminal.
inline int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

}  // namespace meander::openssl
