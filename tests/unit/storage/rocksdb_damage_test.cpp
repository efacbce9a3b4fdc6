// RocksDB tells damage from an unsynced tail, and loses nothing in silence.

#include <functional>

#include "tests/unit/storage/database_support.hpp"

namespace meander::test {
namespace {

std::string file_content(disk& files, const std::string& path) {
  std::string bytes(must(files.inspect(path)).size, '\0');
  must(must(files.open(path, disk::access::read))->read(0, bytes));
  return bytes;
}

table folder_content(disk& files) {
  table found;
  for (const auto& name : must(files.list("/db"))) found[name] = file_content(files, "/db/" + name);
  return found;
}

/// Turns a file's bytes into zeros from an offset on.
void zero_from(disk& files, const std::string& path, std::uint64_t offset) {
  const auto file = must(files.open(path, disk::access::write));
  must(file->write(offset, std::string(must(file->size()) - offset, '\0')));
}

TEST(rocksdb, an_unsynced_tail_of_zeros_is_no_damage) {
  memory_disk files;
  must(put(*must(open_database(files, "/db")), "a", "1"));
  const auto log = must(files.open(file_ending(files, ".log"), disk::access::write));
  must(log->truncate(must(log->size()) + 50'000));
  EXPECT_EQ(must(everything(files)), (table{{"a", "1"}}));
}

TEST(rocksdb, zeros_from_any_page_boundary_in_the_last_write_lose_only_that_write) {
  // The first value's size moves the boundary through the last write's header. That write spans three blocks.
  std::size_t boundaries_in_a_header = 0;
  for (std::size_t size = 3960; size < 4030; size += size == 3960 ? 1 : 5) {
    memory_disk files;
    std::uint64_t start = 0;
    {
      const auto data = must(open_database(files, "/db"));
      must(put(*data, "a", std::string(size, 'a')));
      start = must(files.inspect(file_ending(files, ".log"))).size;
      must(put(*data, "b", std::string(70'000, 'b')));
    }
    const auto log = file_ending(files, ".log");
    const std::uint64_t end = size == 3960 ? must(files.inspect(log)).size : start + 4096;
    for (std::uint64_t page = (start + 4095) / 4096 * 4096; page < end; page += 4096) {
      SCOPED_TRACE(std::to_string(page - start) + " bytes of the write are left");
      if (page > start && page < start + 7) ++boundaries_in_a_header;
      const auto harmed = files.after_power_cut();
      zero_from(*harmed, log, page);
      must(put(*must(open_database(*harmed, "/db")), "c", "later"));
      ASSERT_TRUE(must(everything(*harmed)) == (table{{"a", std::string(size, 'a')}, {"c", "later"}}));
    }
  }
  EXPECT_GT(boundaries_in_a_header, 0);
}

TEST(rocksdb, zeros_hide_no_damage_before_them_and_are_damage_before_later_writes) {
  memory_disk files;
  {
    const auto data = must(open_database(files, "/db"));
    for (const std::string key : {"a", "b", "c", "d"}) must(put(*data, key, std::string(20'000, 'v')));
  }
  const auto log = file_ending(files, ".log");
  const auto is_damage = [&](const std::function<void(memory_disk&)>& harm) {
    const auto harmed = files.after_power_cut();
    harm(*harmed);
    return fails(open_database(*harmed, "/db"), kind::damaged);
  };
  EXPECT_TRUE(is_damage([&](memory_disk& harmed) {
    zero_from(harmed, log, 73'728);
    must(harmed.flip_bit(log, 50'000 * 8));
  }));
  EXPECT_TRUE(
      is_damage([&](memory_disk& harmed) { zero_from(harmed, log, must(harmed.inspect(log)).size - 20); }));
  for (const std::uint64_t hole : {0, 4096, 32'768}) {
    EXPECT_TRUE(is_damage([&](memory_disk& harmed) {
      must(must(harmed.open(log, disk::access::write))->write(hole, std::string(32'768, '\0')));
    })) << hole;
  }
  EXPECT_TRUE(is_damage([&](memory_disk& harmed) {
    must(must(harmed.open("/db/000099.log", disk::access::write))->write(0, file_content(harmed, log)));
    zero_from(harmed, log, 73'728);
  })) << "a later log shows that this one was synced";
}

TEST(rocksdb, a_flipped_bit_is_damage_in_a_last_record_whose_own_zeros_cross_a_page_boundary) {
  // A batch ends in the size of its last value, which is eight zeros here.
  const auto write_log = [](memory_disk& files, std::size_t padding) {
    write_batch batch;
    batch.put("a", std::string(padding, 'v'));
    batch.put("b", "");
    must(must(open_database(files, "/db"))->write(std::move(batch), durability::synced));
    return must(files.inspect(file_ending(files, ".log"))).size;
  };
  memory_disk trial;
  memory_disk files;
  ASSERT_EQ(write_log(files, 3000 + 4100 - write_log(trial, 3000)), 4100);
  EXPECT_EQ(must(everything(*files.after_power_cut())).size(), 2);
  for (std::uint64_t bit = 0; bit < 4100 * 8; bit += bit < 50 * 8 ? 7 : 997) {
    const auto harmed = files.after_power_cut();
    must(harmed->flip_bit(file_ending(files, ".log"), bit));
    ASSERT_TRUE(fails(open_database(*harmed, "/db"), kind::damaged)) << bit;
  }
}

TEST(rocksdb, zeros_in_a_manifest_are_damage_only_in_what_was_synced) {
  memory_disk files;
  table written;
  {
    const auto data = must(open_database(files, "/db"));
    for (const std::string key : {"a", "b", "c"}) {
      const auto long_key = key + std::string(200, 'k');
      must(put(*data, long_key, written[long_key] = std::string(4 * mebibyte, 'v'), durability::bulk));
    }
  }
  const auto witness = file_ending(files, "-witness", "/db", "MANIFEST");
  const auto manifest = witness.substr(0, witness.rfind('-'));
  const std::string synced = file_content(files, manifest);
  ASSERT_GT(synced.size(), 1024);

  zero_from(files, manifest, 1024);
  const auto before = folder_content(files);
  EXPECT_TRUE(fails(open_database(files, "/db"), kind::damaged, "was synced"));
  EXPECT_TRUE(folder_content(files) == before);

  // The start of a record of 2,000 bytes, and zeros from the next sector on.
  const std::string torn = synced + std::string("CRC!\xd0\x07\x01") + std::string(2000, 'e');
  must(must(files.open(manifest, disk::access::write))->write(0, torn));
  zero_from(files, manifest, (synced.size() / 512 + 2) * 512);
  EXPECT_TRUE(must(everything(files)) == written);
}

TEST(rocksdb, leaves_other_log_files_in_its_folder_alone) {
  memory_disk files;
  const std::string message = "info: node n1 listens on 127.0.0.1:7400\n";
  must(put(*must(open_database(files, "/db")), "a", "1"));
  must(must(files.open("/db/n1.log", disk::access::write))->write(0, message));
  EXPECT_EQ(must(everything(files)), (table{{"a", "1"}}));
  EXPECT_EQ(file_content(files, "/db/n1.log"), message);
}

/// A closed database with synced values in a table, a blob file and the write-ahead log.
class damaged_rocksdb : public testing::Test {
 protected:
  damaged_rocksdb() {
    for (const std::string session : {"flushed", "logged"}) {
      const auto data = must(open_database(files, "/db"));
      for (const std::size_t size : {5, 100}) {
        const auto key = session + std::to_string(size);
        must(put(*data, key, written[key] = std::string(size, 'v')));
      }
    }
    files.power_cut();
  }

  /// Either nothing is lost, or the damage is reported and `undo` brings everything back.
  void expect_no_silent_loss(memory_disk& harmed, const std::function<void()>& undo) {
    const auto before = folder_content(harmed);
    auto data = open_database(harmed, "/db");
    const auto found = data ? everything(**data) : data.error();
    if (found) {
      EXPECT_EQ(*found, written);
      return;
    }
    EXPECT_TRUE(fails(found, kind::damaged));
    if (data) {
      data->reset();
    } else {
      EXPECT_EQ(folder_content(harmed), before);
    }
    undo();
    EXPECT_EQ(must(everything(harmed)), written);
  }

  memory_disk files;
  table written;
};

TEST_F(damaged_rocksdb, reports_a_flipped_bit) {
  const auto flip = [&](const std::string& path, std::uint64_t bit) {
    SCOPED_TRACE(path + ", bit " + std::to_string(bit));
    const auto harmed = files.after_power_cut();
    must(harmed->flip_bit(path, bit));
    expect_no_silent_loss(*harmed, [&] { must(harmed->flip_bit(path, bit)); });
  };
  for (const auto& [name, bytes] : folder_content(files)) {
    if (name.starts_with("OPTIONS") || bytes.empty()) continue;
    constexpr std::uint64_t samples = 30;
    for (std::uint64_t bit = 0; bit < bytes.size() * 8; bit += (bytes.size() * 8 / samples) | 1) {
      flip("/db/" + name, bit);
    }
    // The length and type of a record, which RocksDB would take for a torn tail.
    if (name.ends_with(".log") || name.starts_with("MANIFEST")) {
      for (std::uint64_t bit = 4 * 8; bit < 7 * 8; ++bit) flip("/db/" + name, bit);
    }
  }
}

TEST_F(damaged_rocksdb, reports_a_missing_file) {
  for (const auto& [name, bytes] : folder_content(files)) {
    if (name == "LOCK") continue;
    SCOPED_TRACE(name);
    const auto path = "/db/" + name;
    const auto harmed = files.after_power_cut();
    must(harmed->rename(path, "/aside"));
    expect_no_silent_loss(*harmed, [&] { must(harmed->rename("/aside", path)); });
  }
}

}  // namespace
}  // namespace meander::test
