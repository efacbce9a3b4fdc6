#pragma once

#include <stdexcept>
#include <string>

#include "tests/support/child_process.hpp"

namespace meander {

/// Writes a certificate for an IP address, which is its own authority. Needs the openssl program.
inline void write_self_signed(const std::string& address, const std::string& certificate_file,
                              const std::string& key_file) {
  child_process openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                         "-nodes", "-days", "2", "-subj", "/O=test", "-addext",
                         "subjectAltName=IP:" + address, "-keyout", key_file, "-out", certificate_file});
  if (openssl.wait() != 0) throw std::runtime_error(openssl.errors());
}

}  // namespace meander
