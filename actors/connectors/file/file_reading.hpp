#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "actors/connectors/file/parallel_reader.hpp"
#include "actors/connectors/file/source_settings.hpp"

namespace meander {

/// Reads one file to the size that it has at the very first start.
class file_reading final : public source_operation {
 public:
  file_reading(std::string path, source_settings settings, const task_context& context,
               settled_types earlier = {})
      : path_(std::move(path)),
        settings_(std::move(settings)),
        earlier_(std::move(earlier)),
        files_(*context.files),
        edited_(context.edited) {}

  void restore(std::string_view position) override;
  void start() override;
  void read(std::size_t limit, source_output& out) override { reader_.value().read(limit, out); }
  std::string position() const override;

  const input_layout& layout() const { return reader_.value().state().layout; }

 private:
  text_input open() const;
  void begin();

  std::string path_;
  source_settings settings_;
  settled_types earlier_;
  files& files_;
  bool edited_;
  std::uint64_t file_size_ = 0;
  std::int64_t modified_ns_ = 0;
  std::optional<parallel_reader> reader_;
};

}  // namespace meander
