#pragma once

#include <gtest/gtest.h>

#include <meander/catalog.hpp>
#include <meander/error.hpp>

#include "tests/support/messages.hpp"
#include "tests/support/operation_driver.hpp"

namespace meander::test {

inline blueprint builtin(std::string_view type, std::string_view json_options,
                         stream_facts input = {.timed = true}) {
  catalog types;
  add_builtins(types);
  return configure(*types.find(type), json_options, {std::move(input)});
}

struct mistake {
  std::string_view options;
  std::string_view message;
};

inline void expect_refused(std::string_view type, const stream_facts& input,
                           const std::vector<mistake>& mistakes) {
  for (const mistake& each : mistakes) {
    EXPECT_TRUE(mentions(error_of<job_error>([&] { builtin(type, each.options, input); }), each.message))
        << each.options;
  }
}

}  // namespace meander::test
