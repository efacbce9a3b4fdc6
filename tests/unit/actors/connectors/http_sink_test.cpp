#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

TEST(http_sink, takes_no_text_for_a_header_that_carries_a_credential) {
  catalog types;
  add_builtins(types);
  const auto with_header = [&](const std::string& name) {
    configure(*types.find("http_sink"),
              R"({"url": "http://127.0.0.1:1/", "headers": {")" + name + R"(": "x"}})");
  };
  for (const char* name : {"Authorization", "Proxy-Authorization", "api_key", "X-Auth-Token", "Cookie"})
    EXPECT_THROW(with_header(name), job_error) << name;
  for (const char* name : {"X-Author", "X-Partition-Key", "Content-Type"})
    EXPECT_NO_THROW(with_header(name)) << name;
}

}  // namespace
}  // namespace meander::test
