#include "storage/kv/memory_database.hpp"

#include <random>

#include "tests/support/outcomes.hpp"

namespace meander {
namespace {

std::string all_entries_of(database& data) {
  std::string text;
  must(data.scan("", "~",
                 [&](std::string_view key, std::string_view value) { text.append(key).append(value); }));
  return text;
}

TEST(memory_database, a_cut_log_leaves_what_an_earlier_write_left) {
  std::mt19937 random(1);
  const auto any_key = [&] { return std::string(1, static_cast<char>('a' + random() % 8)); };
  memory_database data;
  std::vector<std::string> history{""};
  for (int write = 0; write < 200; ++write) {
    write_batch batch;
    for (int change = 0; change < 4; ++change) {
      batch.put(any_key(), std::to_string(random()));
      if (random() % 3 == 0) batch.erase(any_key());
      if (random() % 5 == 0) batch.erase_range(any_key(), any_key());
    }
    must(data.write(std::move(batch), durability::synced));
    history.push_back(all_entries_of(data));
  }
  while (data.logged_writes() > 0) {
    data.cut_log(std::min<std::size_t>(data.logged_writes(), 1 + random() % 5));
    ASSERT_EQ(all_entries_of(data), history.at(data.logged_writes()));
  }
}

}  // namespace
}  // namespace meander
