#pragma once

#include <gtest/gtest.h>
#include <zlib.h>

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <meander/error.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/engine/plan/node_files.hpp"
#include "storage/base/memory_disk.hpp"
#include "tests/support/messages.hpp"
#include "tests/support/operation_driver.hpp"

namespace meander::test {

inline std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// A simulated disk with the folder "/job", and standard streams that the test controls.
class simulated_files final : public files {
 public:
  memory_disk storage;
  /// An empty piece is a pause.
  std::deque<std::string> standard_input;
  std::string standard_output;
  /// Stands for other programs: it is called before each use of a name, but not by its own calls.
  std::function<void()> meanwhile;
  /// Times that were set by hand, as gzip does, by inode.
  std::map<std::uint64_t, std::int64_t> set_times;

  void put(const std::string& name, std::string_view bytes) {
    const auto opened = open_to_write("/job/" + name);
    opened->truncate(0);
    opened->write(0, bytes);
    opened->sync();
  }
  void append(const std::string& name, std::string_view bytes) {
    const auto opened = open_to_write("/job/" + name);
    opened->write(opened->size(), bytes);
  }
  void rename(const std::string& from, const std::string& to) {
    ASSERT_TRUE(storage.rename("/job/" + from, "/job/" + to));
  }
  std::string get(const std::string& name) {
    const auto opened = open_to_read("/job/" + name);
    std::string bytes(opened->size(), '\0');
    opened->read(0, bytes);
    return bytes;
  }

  std::unique_ptr<file> open_to_read(const std::string& path) override { return later().open_to_read(path); }
  std::unique_ptr<file> open_to_write(const std::string& path) override {
    return later().open_to_write(path);
  }
  std::optional<file_details> inspect(const std::string& path) override {
    auto details = later().inspect(path);
    if (details && set_times.contains(details->identity)) details->modified_ns = set_times[details->identity];
    return details;
  }
  std::vector<std::string> list(const std::string& folder) override { return later().list(folder); }
  void remove(const std::string& path) override { later().remove(path); }
  std::shared_ptr<void> lock(const std::string& path) override { return later().lock(path); }
  std::optional<std::size_t> read_standard_input(std::span<char> into, std::chrono::milliseconds) override {
    if (standard_input.empty()) return std::nullopt;
    const std::size_t count = standard_input.front().copy(into.data(), into.size());
    if (standard_input.front().erase(0, count).empty()) standard_input.pop_front();
    return count;
  }
  void write_standard_output(std::string_view bytes) override { standard_output += bytes; }

 private:
  node_files& later() {
    if (meanwhile && !std::exchange(is_meanwhile_, true)) {
      meanwhile();
      is_meanwhile_ = false;
    }
    return on_disk_;
  }

  bool is_meanwhile_ = false;
  node_files on_disk_{storage, file_access::everything()};
};

}  // namespace meander::test
