#include "actors/runtime/net/certificates.hpp"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <fstream>

#include "actors/runtime/net/connection_manager.hpp"
#include "actors/runtime/net/openssl.hpp"
#include "tests/unit/actors/runtime/net/fixtures.hpp"

namespace meander::net_test {
namespace {

using byte_stream = openssl::owned<BIO, BIO_free>;

openssl::owned<X509, X509_free> read_certificate(const std::string& path) {
  const byte_stream file(BIO_new_file(path.c_str(), "r"));
  return openssl::owned<X509, X509_free>(PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr));
}

tls_files expired_files(const certificate_folder& folder, const std::string& name) {
  auto files = folder.files_of(name);
  const auto proof = read_certificate(files.certificate);
  const byte_stream key_file(BIO_new_file((folder / "ca.key").c_str(), "r"));
  const openssl::owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(key_file.get(), nullptr, nullptr, nullptr));
  X509_gmtime_adj(X509_getm_notAfter(proof.get()), -3600);
  X509_sign(proof.get(), key.get(), EVP_sha256());
  PEM_write_bio_X509(byte_stream(BIO_new_file(files.certificate.c_str(), "w")).get(), proof.get());
  return files;
}

TEST(certificates, are_private_reuse_the_authority_and_overwrite_nothing) {
  const certificate_folder scratch;
  const auto folder = scratch / "deep/er/";
  const auto first = make_certificates(folder, {{"a", {"a.example", "192.0.2.1", "[2001:db8::1]"}}});
  ASSERT_TRUE(first) << first.error().message;
  EXPECT_EQ(first->size(), 5U);
  for (const auto* secret : {"ca.key", "a.key", "token"}) {
    struct stat entry {};
    stat((folder + secret).c_str(), &entry);
    EXPECT_EQ(entry.st_mode & 0777, 0600U) << secret;
  }
  std::string token;
  std::ifstream(folder + "token") >> token;
  EXPECT_EQ(token.size(), 64U);

  const auto proof = read_certificate(folder + "a.crt");
  for (const auto* host : {"a", "a.example", "localhost"}) {
    EXPECT_EQ(X509_check_host(proof.get(), host, 0, 0, nullptr), 1) << host;
  }
  for (const auto* ip : {"192.0.2.1", "2001:db8::1", "127.0.0.1", "::1"}) {
    EXPECT_EQ(X509_check_ip_asc(proof.get(), ip, 0), 1) << ip;
  }

  EXPECT_EQ(make_certificates(folder, {{"b"}, {"a"}}).error().what, failure::kind::conflict);
  EXPECT_EQ(*make_certificates(folder, {{"b"}}), (strings{folder + "b.key", folder + "b.crt"}));
  std::remove((folder + "ca.key").c_str());
  EXPECT_EQ(make_certificates(folder, {{"c"}}).error().message,
            "cannot read the authority's '" + folder + "ca.key': No such file or directory");
}

TEST(certificates, a_bad_request_writes_nothing) {
  const certificate_folder folder;
  const std::vector<std::vector<certificate_request>> requests{
      {{""}}, {{"ca"}}, {{"../a"}}, {{std::string(65, 'a')}}, {{"a"}, {"a"}}, {{"a", {"x,DNS:y"}}}};
  for (const auto& nodes : requests) EXPECT_FALSE(make_certificates(folder.path(), nodes));
  EXPECT_EQ(folder.read("ca.key") + folder.read("token") + folder.read("a.key"), "");
}

TEST(tls, a_node_does_not_open_with_files_that_its_peers_would_refuse) {
  const certificate_folder ours, theirs;
  const auto a = ours.files_of("a");
  const auto b = ours.files_of("b");
  const std::vector<std::pair<tls_files, std::string>> cases{
      {{a.authority, a.certificate + "?", a.key}, "a.crt?' as the TLS certificate: No such file"},
      {{a.key, a.certificate, a.key}, "a.key' as the TLS authority"},
      {{a.authority, a.certificate, b.key}, "b.key' as the TLS key: key values mismatch"},
      {b, "is for node 'b', not 'a'"},
      {{theirs.files_of("b").authority, a.certificate, a.key}, "not signed by this node's authority"},
      {expired_files(theirs, "a"), "has expired"},
  };
  for (const auto& [files, cause] : cases) {
    auto settings = loopback(info(1, "a"));
    settings.tls = files;
    const auto opened = open_tcp_network(settings);
    ASSERT_FALSE(opened) << cause;
    EXPECT_NE(opened.error().message.find(cause), std::string::npos) << opened.error().message;
  }
}

/// A connection manager with one connection, which unlike a network does not check its own certificate.
struct tls_end final : transport {
  tls_end(const node_info& own, const tls_files& files)
      : manager(own, {.tls = *tls_context::load(files)}, time, *this, heard) {}

  void dial(const std::string& /*address*/) override {}
  void write(connection_id /*id*/, std::vector<char>& bytes) override { unsent.swap(bytes); }
  void finish_writing(connection_id /*id*/) override {}
  void close(connection_id /*id*/) override {}

  std::string take() {
    manager.advance();
    manager.written(0);
    const auto bytes = std::exchange(unsent, {});
    return {bytes.begin(), bytes.end()};
  }

  timeline time;
  recorder heard;
  std::vector<char> unsent;
  connection_manager manager;
};

TEST(tls, both_ends_name_an_expired_or_borrowed_certificate) {
  const certificate_folder folder;
  const std::vector<std::pair<tls_files, std::string>> cases{
      {expired_files(folder, "b"), "certificate has expired"},
      {folder.files_of("c"), "node 'b' has the certificate of node 'c'"}};
  for (const auto& [files, cause] : cases) {
    for (const bool culprit_dials : {false, true}) {
      tls_end sound(info(1, "a"), folder.files_of("a"));
      tls_end culprit(info(2, "b"), files);
      auto& caller = culprit_dials ? culprit : sound;
      auto& callee = culprit_dials ? sound : culprit;
      caller.manager.connect("there:1");
      caller.manager.dialled(0, "there:1");
      callee.manager.accepted(0, "here");
      for (int round = 0; round < 10; ++round) {
        callee.manager.received(0, caller.take());
        caller.manager.received(0, callee.take());
      }
      for (const auto* each : {&sound, &culprit}) {
        EXPECT_TRUE(each->heard.refused_for(cause)) << testing::PrintToString(each->heard.refusals());
        EXPECT_EQ(each->heard.links(), strings{});
      }
    }
  }
}

TEST(tls, an_anonymous_client_is_refused) {
  const certificate_folder folder;
  tls_end node(info(1, "a"), folder.files_of("a"));
  node.manager.accepted(0, "here");
  node.manager.received(0, wire::preamble(true));
  EXPECT_EQ(node.take(), wire::preamble(true));

  const openssl::owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  const openssl::owned<SSL, SSL_free> client(SSL_new(context.get()));
  SSL_set_bio(client.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  for (int flight = 0; flight < 2; ++flight) {
    SSL_connect(client.get());
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(client.get())), '\0');
    BIO_read(SSL_get_wbio(client.get()), bytes.data(), static_cast<int>(bytes.size()));
    node.manager.received(0, bytes);
    bytes = node.take();
    BIO_write(SSL_get_rbio(client.get()), bytes.data(), static_cast<int>(bytes.size()));
  }
  EXPECT_EQ(node.heard.refusals(), strings{"the peer sent no certificate"});
}

}  // namespace
}  // namespace meander::net_test
