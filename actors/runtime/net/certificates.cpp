#include "actors/runtime/net/certificates.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "actors/runtime/net/address.hpp"
#include "actors/runtime/net/openssl.hpp"

namespace meander {
namespace {

using certificate = openssl::owned<X509, X509_free>;
using private_key = openssl::owned<EVP_PKEY, EVP_PKEY_free>;
using byte_stream = openssl::owned<BIO, BIO_free>;

constexpr std::size_t max_name_bytes = 64;  // X.509's limit for a common name.
constexpr int authority_days = 20 * 365;
constexpr int node_days = 10 * 365;
constexpr mode_t secret = 0600;
constexpr mode_t readable = 0644;

struct identity {
  certificate proof;
  private_key key;
};

struct new_file {
  std::string path;
  std::string text;
  mode_t mode = secret;
};

failure cannot_issue(std::string message) {
  return {failure::kind::invalid, std::move(message)};
}

failure system_failure(const char* action, const std::string& path) {
  const auto cause = std::generic_category().message(errno);
  return {failure::kind::unavailable, fmt::format("cannot {} '{}': {}", action, path, cause)};
}

bool exists(const std::string& path) {
  struct stat entry {};
  return lstat(path.c_str(), &entry) == 0;
}

result<std::string> random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (RAND_bytes(random.data(), static_cast<int>(bytes)) != 1) {
    return cannot_issue("cannot get random numbers: " + openssl::take_error());
  }
  std::string hex;
  for (const auto each : random) hex += fmt::format("{:02x}", each);
  return hex;
}

/// The node's hosts in OpenSSL's notation for subjectAltName.
result<std::string> alternative_names(const certificate_request& node) {
  std::set<std::string> hosts{node.name, "localhost", "127.0.0.1", "::1"};
  for (const auto& host : node.hosts) {
    hosts.insert(host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host);
  }
  std::string names;
  for (const auto& host : hosts) {
    const openssl::owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> ip(a2i_IPADDRESS(host.c_str()));
    if (!ip && !is_host_name(host)) {
      return cannot_issue(
          fmt::format("'{}', given for node '{}', is not a host name or an IP address", host, node.name));
    }
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", ip ? "IP" : "DNS", host);
  }
  return names;
}

/// A new key and its certificate, which signs itself if there is no `issuer`.
result<identity> issue(const std::string& name, const identity* issuer, int days,
                       const std::vector<std::pair<int, std::string>>& extensions) {
  identity made{certificate(X509_new()), private_key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"))};
  const identity& signer = issuer != nullptr ? *issuer : made;
  X509* const proof = made.proof.get();
  const openssl::owned<BIGNUM, BN_free> serial(BN_new());
  const std::vector<unsigned char> name_bytes(name.begin(), name.end());

  // Valid from yesterday, for machines whose clocks are behind.
  bool ok = proof != nullptr && made.key && serial && X509_set_version(proof, X509_VERSION_3) == 1 &&
            BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
            BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(proof)) != nullptr &&
            X509_time_adj_ex(X509_getm_notBefore(proof), -1, 0, nullptr) != nullptr &&
            X509_time_adj_ex(X509_getm_notAfter(proof), days, 0, nullptr) != nullptr &&
            X509_NAME_add_entry_by_NID(X509_get_subject_name(proof), NID_commonName, MBSTRING_UTF8,
                                       name_bytes.data(), static_cast<int>(name_bytes.size()), -1, 0) == 1 &&
            X509_set_issuer_name(proof, X509_get_subject_name(signer.proof.get())) == 1 &&
            X509_set_pubkey(proof, made.key.get()) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.proof.get(), proof, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    if (!ok) break;
    const openssl::owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    ok = extension && X509_add_ext(proof, extension.get(), -1) == 1;
  }
  if (!ok || X509_sign(proof, signer.key.get(), EVP_sha256()) <= 0) {
    return cannot_issue(fmt::format("cannot make a certificate for '{}': {}", name, openssl::take_error()));
  }
  return made;
}

std::string as_pem(const auto& write) {
  const byte_stream memory(BIO_new(BIO_s_mem()));
  invariant(memory && write(memory.get()) == 1, "there is memory for a PEM file");
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

void add_files(const identity& made, const std::string& stem, std::vector<new_file>& files) {
  const auto write_key = [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, made.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  const auto write_proof = [&](BIO* out) { return PEM_write_bio_X509(out, made.proof.get()); };
  files.push_back({stem + ".key", as_pem(write_key), secret});
  files.push_back({stem + ".crt", as_pem(write_proof), readable});
}

result<identity> load_authority(const std::string& stem) {
  const auto cannot_read = [&](const char* suffix) {
    return cannot_issue(
        fmt::format("cannot read the authority's '{}{}': {}", stem, suffix, openssl::take_error()));
  };
  identity loaded;
  if (const byte_stream file{BIO_new_file((stem + ".crt").c_str(), "r")}) {
    loaded.proof.reset(PEM_read_bio_X509(file.get(), nullptr, openssl::no_passphrase, nullptr));
  }
  if (!loaded.proof) return cannot_read(".crt");
  if (const byte_stream file{BIO_new_file((stem + ".key").c_str(), "r")}) {
    loaded.key.reset(PEM_read_bio_PrivateKey(file.get(), nullptr, openssl::no_passphrase, nullptr));
  }
  if (!loaded.key) return cannot_read(".key");
  if (X509_check_private_key(loaded.proof.get(), loaded.key.get()) != 1) {
    return cannot_issue(fmt::format("'{0}.key' is not the key of '{0}.crt'", stem));
  }
  if (X509_check_ca(loaded.proof.get()) == 0)
    return cannot_issue(fmt::format("'{}.crt' is not an authority", stem));
  if (X509_cmp_current_time(X509_get0_notAfter(loaded.proof.get())) < 0) {
    return cannot_issue(fmt::format("the authority '{}.crt' has expired", stem));
  }
  return loaded;
}

result<identity> make_authority(const std::string& stem, std::vector<new_file>& files) {
  const auto suffix = random_hex(4);  // Tells one cluster's authority from another's.
  if (!suffix) return suffix.error();
  auto made = issue("Meander authority " + *suffix, nullptr, authority_days,
                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                     {NID_key_usage, "critical,keyCertSign,cRLSign"},
                     {NID_subject_key_identifier, "hash"}});
  if (made) add_files(*made, stem, files);
  return made;
}

result<> make_node(const certificate_request& node, const identity& authority, const std::string& stem,
                   std::vector<new_file>& files) {
  if (!is_host_name(node.name) || node.name.size() > max_name_bytes || node.name == "ca") {
    return cannot_issue(fmt::format(
        "bad node name '{}': use up to 64 letters, digits, '-', '_' and '.', and not 'ca'", node.name));
  }
  for (const auto& path : {stem + ".crt", stem + ".key"}) {
    if (!exists(path)) continue;
    return failure{failure::kind::conflict, fmt::format("'{}' exists, and is never overwritten", path)};
  }
  const auto names = alternative_names(node);
  if (!names) return names.error();
  const auto made = issue(node.name, &authority, node_days,
                          {{NID_basic_constraints, "critical,CA:FALSE"},
                           {NID_key_usage, "critical,digitalSignature"},
                           {NID_ext_key_usage, "serverAuth,clientAuth"},
                           {NID_subject_key_identifier, "hash"},
                           {NID_authority_key_identifier, "keyid"},
                           {NID_subject_alt_name, *names}});
  if (!made) return made.error();
  add_files(*made, stem, files);
  return {};
}

result<> make_folders(const std::string& folder) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const auto path = folder.substr(0, end);
    if (!exists(path) && mkdir(path.c_str(), 0755) != 0) return system_failure("create the folder", path);
  }
  return {};
}

/// Adds the path to `created` as soon as the file exists.
result<> create(const new_file& file, std::vector<std::string>& created) {
  const int descriptor = open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.mode);
  if (descriptor < 0) return system_failure("create", file.path);
  created.push_back(file.path);
  errno = ENOSPC;  // A short write sets none.
  const bool ok = write(descriptor, file.text.data(), file.text.size()) == std::ssize(file.text) &&
                  fsync(descriptor) == 0;
  auto outcome = ok ? result<>() : system_failure("write", file.path);
  close(descriptor);
  return outcome;
}

/// Creates all of the files or none.
result<std::vector<std::string>> create_all(const std::vector<new_file>& files) {
  std::vector<std::string> created;
  for (const auto& file : files) {
    if (const auto outcome = create(file, created); !outcome) {
      for (const auto& path : created) unlink(path.c_str());
      return outcome.error();
    }
  }
  return created;
}

}  // namespace

result<std::vector<std::string>> make_certificates(const std::string& folder,
                                                   const std::vector<certificate_request>& nodes) {
  if (folder.empty()) return cannot_issue("the folder for the certificates has no name");
  ERR_clear_error();
  const auto prefix = folder.ends_with('/') ? folder : folder + "/";
  std::vector<new_file> files;

  const auto stem = prefix + "ca";
  const auto authority =
      exists(stem + ".crt") || exists(stem + ".key") ? load_authority(stem) : make_authority(stem, files);
  if (!authority) return authority.error();
  if (!exists(prefix + "token")) {
    const auto token = random_hex(32);
    if (!token) return token.error();
    files.push_back({prefix + "token", *token + "\n", secret});
  }
  std::set<std::string> names;
  for (const auto& node : nodes) {
    if (!names.insert(node.name).second)
      return cannot_issue(fmt::format("node '{}' is given twice", node.name));
    if (const auto made = make_node(node, *authority, prefix + node.name, files); !made) return made.error();
  }

  if (const auto made = make_folders(folder); !made) return made.error();
  return create_all(files);
}

}  // namespace meander
