// Users' files, through `file_source`.

#include "actors/connectors/connector_types.hpp"

#include <meander/error.hpp>

#include "actors/engine/plan/node_files.hpp"
#include "actors/engine/text/text_encoding.hpp"
#include "storage/base/memory_disk.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/support/operation_driver.hpp"

namespace meander::fuzz {
namespace {

/// The rows and the rejections as text. The first chunks are each followed by one of the `restarts`.
std::pair<std::string, std::string> read_all(const blueprint& plan, files& disk, std::size_t limit,
                                             int restarts) {
  std::string rows;
  std::string rejections;
  auto source = plan.make_source({.files = &disk});
  source->start();
  for (source_output out; !out.finished;) {
    source->read(limit, out = {});
    rows += test::json_lines(out.rows);
    for (const auto& bad : out.rejected) rejections += std::to_string(bad.place) + bad.reason + bad.original;
    if (restarts-- <= 0) continue;
    const std::string position = source->position();
    source = plan.make_source({.files = &disk});
    source->restore(position);
    source->start();
  }
  return {rows, rejections};
}

void run_file(const std::string& path, std::string_view bytes) {
  memory_disk storage;
  node_files disk(storage, file_access::everything());
  disk.open_to_write(path)->write(0, bytes);
  const blueprint plan = test::configure(file_source_type(), R"({"path": ")" + path + "\"}", {});
  std::pair<std::string, std::string> at_once;
  try {
    at_once = read_all(plan, disk, 1 << 16, 0);
  } catch (const fatal_error& refusal) {
    invariant(is_utf8(refusal.what()), "a refusal is UTF-8");
    return;
  }
  invariant(is_utf8(at_once.first) && is_utf8(at_once.second), "records and dead letters are UTF-8");
  invariant(read_all(plan, disk, 3, 2) == at_once, "neither chunks nor restarts change what is read");
}

}  // namespace

target csv_target() {
  using namespace std::string_literals;
  return {"csv",
          [](std::string_view bytes) { run_file("/a.csv", bytes); },
          {"site,flow,note\n016,1.5,\"a,\"\"b\"\"\n\"\n170,2e3,\n171,NA,x\n5,\"1,234.5\",y",
           "\xEF\xBB\xBFsep=;\r\nTitle;;\r\n\r\na;a;\r\n1,5;1.234,5;\r\n-2;3;\r\n",
           "# note\rname| n\rK\xF6ln| 9223372036854775807\r",
           "\xFF\xFE"
           "a\0\t\0b\0\n\0"
           "1\0\t\0\x3D\xD8\x00\xDE"s}};
}

target json_target() {
  return {"json",
          [](std::string_view bytes) { run_file("/a.jsonl", bytes); },
          {"{\"a\":1,\"b\":[0.5,null,{\"c\":\"\\u00e9\\n\"}]}\r\n\n{\"a\":18446744073709551615,\"a\":true}",
           "[\n {\"a\": \"]\\\"\"},\n {\"b\": {}}, 3\n]\n[{}]"}};
}

}  // namespace meander::fuzz
