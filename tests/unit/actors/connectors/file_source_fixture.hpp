#pragma once

#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

struct reading {
  std::string rows;
  std::string rejections;
  std::vector<std::uint64_t> places;
  std::vector<timestamp> times;
  std::vector<std::string> positions;

  bool operator==(const reading&) const = default;
};

class file_source : public testing::Test {
 protected:
  void prepare(const std::string& name, std::string_view bytes, const std::string& more_options = "") {
    if (name != "-") disk_.put(name, bytes);
    const std::string given =
        R"({"path": ")" + name + (more_options.empty() ? "\"" : "\", ") + more_options + "}";
    plan_ = configure(file_source_type(), given, {}, &disk_);
  }

  std::unique_ptr<source_operation> open(const std::string& position = "", bool edited = false) {
    auto source = plan_.make_source({.files = &disk_, .edited = edited});
    if (!position.empty()) source->restore(position);
    source->start();
    return source;
  }

  reading drain(std::unique_ptr<source_operation> source, std::size_t limit = 100'000,
                bool restarting = false) {
    reading all;
    for (bool finished = false; !finished;) {
      all.positions.push_back(source->position());
      if (restarting) source = open(all.positions.back());
      source_output out;
      source->read(limit, out);
      EXPECT_LE(out.places.size() + out.rejected.size(), limit);
      all.rows += json_lines(out.rows);
      all.places.insert(all.places.end(), out.places.begin(), out.places.end());
      all.times.insert(all.times.end(), out.times.begin(), out.times.end());
      for (const auto& bad : out.rejected) {
        all.rejections += (bad.where.empty() ? plan_.describe_place(bad.place) : bad.where) + ": " +
                          bad.reason + " <" + bad.original + ">\n";
      }
      finished = out.finished;
    }
    return all;
  }

  reading read(const std::string& name, std::string_view bytes, const std::string& more_options = "") {
    prepare(name, bytes, more_options);
    return drain(open());
  }

  simulated_files disk_;
  blueprint plan_;
};

}  // namespace meander::test
