#include <rocksdb/c.h>

#include <map>
#include <random>

#include "storage/base/memory_disk.hpp"
#include "storage/kv/memory_database.hpp"
#include "storage/kv/stored_form.hpp"
#include "tests/support/outcomes.hpp"
#include "tests/support/scratch_folder.hpp"

namespace meander {
namespace {

using kind = failure::kind;
using table = std::map<std::string, std::string>;

constexpr std::size_t mebibyte = 1 << 20;

result<> put(database& data, std::string key, std::string value, durability level = durability::synced) {
  write_batch batch;
  batch.put(std::move(key), std::move(value));
  return data.write(std::move(batch), level);
}

result<table> everything(database& data) {
  table found;
  const auto scanned = data.scan("", "\xff", [&](auto key, auto value) { found.emplace(key, value); });
  if (!scanned) return scanned.error();
  return found;
}

result<table> everything(disk& files) {
  const auto data = open_database(files, "/db");
  return data ? everything(**data) : data.error();
}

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

std::string file_ending(disk& files, std::string_view suffix, const std::string& folder = "/db",
                        std::string_view prefix = "") {
  for (const auto& name : must(files.list(folder))) {
    if (name.starts_with(prefix) && name.ends_with(suffix)) return folder + "/" + name;
  }
  throw std::runtime_error("no file ends in " + std::string(suffix));
}

std::uint64_t bytes_beside_the_reserve(memory_disk& files) {
  return files.used_bytes() - must(files.inspect("/db/reserve")).size;
}

/// Turns a file's bytes into zeros from an offset on.
void zero_from(disk& files, const std::string& path, std::uint64_t offset) {
  const auto file = must(files.open(path, disk::access::write));
  must(file->write(offset, std::string(must(file->size()) - offset, '\0')));
}

class any_database : public testing::TestWithParam<std::string> {
 protected:
  database& data() {
    if (GetParam() == "memory") return map_;
    if (!rocks_) rocks_ = must(open_database(files_, "/db"));
    return *rocks_;
  }
  void crash(bool with_power_cut) {
    files_.fail();
    rocks_.reset();
    files_.heal();
    if (with_power_cut) {
      files_.power_cut();
      map_.power_cut();
    }
    map_.process_crash();
  }

  memory_disk files_;
  memory_database map_;
  std::unique_ptr<database> rocks_;
};

INSTANTIATE_TEST_SUITE_P(, any_database, testing::Values("memory", "rocksdb"),
                         [](const auto& each) { return each.param; });

TEST_P(any_database, behaves_like_a_map) {
  std::mt19937 random(1);
  const auto any_key = [&] { return std::string(random() % 3, static_cast<char>(random() % 8 * 32)); };
  table model;
  for (int round = 0; round < 300; ++round) {
    write_batch batch;
    for (auto left = random() % 6; left > 0; --left) {
      const auto key = any_key();
      const auto choice = random() % 8;
      if (choice == 0) {
        const auto end = any_key();
        batch.erase_range(key, end);
        std::erase_if(model, [&](const auto& each) { return each.first >= key && each.first < end; });
      } else if (choice == 1) {
        batch.erase(key);
        model.erase(key);
      } else {
        batch.put(key, model[key] = std::string(random() % 200, static_cast<char>(round)));
      }
    }
    must(data().write(std::move(batch), durability::lazy));
    if (round % 60 == 0) crash(false);
    ASSERT_EQ(must(everything(data())), model);

    const auto from = any_key();
    const auto to = any_key();
    std::vector<std::string> between;
    for (const auto& [key, value] : model) {
      if (key >= from && key < to) between.push_back(key);
    }
    ASSERT_EQ(must(data().keys(from, to)), between);
    ASSERT_TRUE(model.contains(from) ? must(data().get(from)) == model[from]
                                     : bool(fails(data().get(from), kind::missing)));
  }
}

TEST_P(any_database, keeps_what_each_durability_promises) {
  must(put(data(), "lazy before a sync", "", durability::lazy));
  must(data().write({}, durability::synced));
  must(put(data(), "lazy", "", durability::lazy));
  crash(true);
  must(put(data(), "scratch", "", durability::scratch));
  must(put(data(), "lazy before a crash", "", durability::lazy));
  crash(false);
  data();
  crash(true);
  EXPECT_EQ(must(everything(data())), (table{{"lazy before a sync", ""}, {"lazy before a crash", ""}}));
}

TEST_P(any_database, keeps_a_bulk_write_of_any_size_and_the_lazy_ones_before_it) {
  table written;
  for (const std::size_t size : {std::size_t{100}, 5 * mebibyte}) {
    const std::string key = std::to_string(size);
    must(put(data(), "before " + key, written["before " + key], durability::lazy));
    must(put(data(), key, written[key] = std::string(size, 'v'), durability::bulk));
    crash(true);
    EXPECT_TRUE(must(everything(data())) == written) << size << " bytes";
  }
}

TEST_P(any_database, works_again_after_a_full_disk_and_a_failed_sync) {
  must(put(data(), "a", "1"));
  files_.fill();
  map_.fill();
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_TRUE(
        fails(put(data(), "b", std::string(mebibyte, '2')), kind::unavailable, "No space left on device"));
  }
  files_.heal();
  map_.heal();
  must(put(data(), "b", "2"));

  files_.fail_syncs();
  map_.fail_syncs();
  EXPECT_TRUE(fails(put(data(), "c", "3"), kind::unavailable, "Input/output error"));
  files_.heal();
  map_.heal();
  const auto settled = must(everything(data()));
  crash(true);
  EXPECT_EQ(must(everything(data())), settled);
  EXPECT_EQ(must(data().get("a")) + must(data().get("b")), "12");
}

TEST_P(any_database, a_damaged_value_harms_no_other_and_can_be_written_again) {
  const std::string value(1000, 'v');
  must(put(data(), "a", value));
  must(put(data(), "b", value));
  crash(false);
  data();
  if (!map_.corrupt("a")) must(files_.flip_bit(file_ending(files_, ".blob"), 500 * 8));
  EXPECT_TRUE(fails(data().get("a"), kind::damaged));
  EXPECT_TRUE(fails(everything(data()), kind::damaged));
  EXPECT_EQ(must(data().keys("a", "z")), (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(must(data().get("b")), value);
  must(put(data(), "a", value));
  EXPECT_EQ(must(everything(data())).size(), 2);
}

TEST(seal, covers_the_key_the_value_and_the_version) {
  auto stored = "value" + seal("key", "value");
  EXPECT_EQ(must(unseal("key", stored)), "value");
  EXPECT_TRUE(fails(unseal("k\n", stored), kind::damaged, "'k\\x0a'"));
  EXPECT_TRUE(fails(unseal("key", "short"), kind::damaged));
  for (auto& byte : stored) {
    byte ^= 2;
    EXPECT_TRUE(fails(unseal("key", stored), kind::damaged));
    byte ^= 2;
  }
}

TEST(rocksdb, admits_one_process_to_a_real_folder) {
  const scratch_folder root;
  auto first = must(open_database(system_disk(), root / "new/db"));
  must(put(*first, "a", "1"));
  EXPECT_TRUE(fails(open_database(system_disk(), root / "new/db"), kind::conflict,
                    "another process is using the data folder " + root / "new/db"));
  first.reset();
  EXPECT_EQ(must(must(open_database(system_disk(), root / "new/db"))->get("a")), "1");
}

TEST(rocksdb, refuses_a_newer_format) {
  const scratch_folder root;
  must(open_database(system_disk(), root.path()));
  must(system_disk().remove(file_ending(system_disk(), "-witness", root.path())));
  char* error = nullptr;
  auto* options = rocksdb_options_create();
  auto* write_options = rocksdb_writeoptions_create();
  auto* newer = rocksdb_open(options, root.path().c_str(), &error);
  ASSERT_STREQ(error, nullptr);
  rocksdb_put(newer, write_options, "format", 6, "2", 1, &error);
  rocksdb_close(newer);
  rocksdb_writeoptions_destroy(write_options);
  rocksdb_options_destroy(options);
  EXPECT_TRUE(fails(open_database(system_disk(), root.path()), kind::invalid, "has format 2"));
}

TEST(rocksdb, a_power_cut_keeps_a_prefix_of_the_writes_with_every_synced_one) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  std::mt19937 random(2);
  std::size_t synced = 0;
  for (std::size_t count = 1; count <= 200; ++count) {
    const auto level = random() % 8 == 0 ? durability::synced : durability::lazy;
    must(put(*data, key_part(count), std::string(random() % 120'000, 'v'), level));
    if (level == durability::synced) synced = count;
    if (count % 11 != 0) continue;
    const auto survivor = files.after_power_cut(count, memory_disk::unsynced::torn);
    const auto kept = must(must(open_database(*survivor, "/db"))->keys("", "\xff"));
    ASSERT_GE(kept.size(), synced);
    ASSERT_TRUE(kept.empty() || last_key_part(kept.back()) == kept.size());
  }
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

TEST(rocksdb, survives_a_disk_that_fails_at_any_call) {
  bool undisturbed = false;
  for (std::uint64_t calls = 0; !undisturbed; ++calls) {
    SCOPED_TRACE(calls);
    memory_disk files;
    files.fail(calls);
    table acknowledged;
    for (const std::string key : {"created", "recovered"}) {
      const auto data = open_database(files, "/db");
      const auto written = data ? put(**data, key, std::string(100, 'v')) : data.error();
      if (written) acknowledged[key] = std::string(100, 'v');
      ASSERT_TRUE(written || fails(written, kind::unavailable)) << written.error().message;
      undisturbed = bool(written);
    }
    files.heal();
    if (calls % 2 == 0) files.power_cut(calls, memory_disk::unsynced::torn);
    auto found = must(everything(files));
    for (const auto& [key, value] : acknowledged) ASSERT_EQ(found[key], value);
  }
}

TEST(rocksdb, acknowledges_no_bulk_write_that_a_failing_disk_loses) {
  const std::string value(5 * mebibyte, 'v');
  bool undisturbed = false;
  for (std::uint64_t calls = 0; !undisturbed; ++calls) {
    SCOPED_TRACE(calls);
    memory_disk files;
    const auto data = must(open_database(files, "/db"));
    files.fail(calls);
    const auto written = put(*data, "a", value, durability::bulk);
    undisturbed = bool(written);
    files.heal();
    if (!written) {
      ASSERT_TRUE(fails(written, kind::unavailable));
      must(put(*data, "a", value, durability::bulk));
    }
    ASSERT_TRUE(must(everything(*files.after_power_cut())) == (table{{"a", value}}));
  }
}

TEST(rocksdb, loses_nothing_when_faults_strike_flushes_and_reclaiming) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  std::mt19937 random(3);
  const auto value_of = [](std::uint64_t step) { return std::string(mebibyte / 2, static_cast<char>(step)); };
  constexpr std::uint64_t kept_steps = 8;
  for (std::uint64_t step = kept_steps; step < 200; ++step) {
    if (step % 40 == 0) files.fill(random() % (12 * mebibyte));
    if (step % 40 == 20) files.fail(random() % 500);
    write_batch batch;
    batch.put(key_part(step), value_of(step));
    batch.erase_range("", key_part(step - kept_steps + 1));
    if (const auto written = data->write(batch, durability::synced); !written) {
      ASSERT_TRUE(fails(written, kind::unavailable));
      files.heal();
      must(data->write(batch, durability::synced));
    }
    if (step % 19 != 0) continue;
    table expected;
    for (auto each = step - kept_steps + 1; each <= step; ++each) expected[key_part(each)] = value_of(each);
    ASSERT_TRUE(must(everything(*files.after_power_cut(step, memory_disk::unsynced::torn))) == expected);
  }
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

TEST(rocksdb, trimming_frees_the_disk_even_around_lasting_values) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  constexpr std::uint64_t rounds = 30;
  for (std::uint64_t round = 1; round <= rounds; ++round) {
    write_batch batch;
    batch.put("lasting" + key_part(round), std::string(1000, 'v'));
    batch.put("log" + key_part(round), std::string(2 * mebibyte, 'v'));
    batch.erase_range("log", "log" + key_part(round));
    batch.put("piece" + key_part(round), std::string(mebibyte, 'v'));
    batch.erase("piece" + key_part(round - 1));
    batch.put("rewritten", std::string(mebibyte, 'v'));
    must(data->write(std::move(batch), round % 2 == 0 ? durability::synced : durability::scratch));
    ASSERT_TRUE(comes_true([&] { return bytes_beside_the_reserve(files) < 56 * mebibyte; }))
        << files.used_bytes();
  }
  EXPECT_EQ(must(everything(*data)).size(), rounds + 3);
}

TEST(rocksdb, tombstones_do_not_accumulate) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  for (std::uint64_t step = 1; step <= 3000; ++step) {
    write_batch batch;
    batch.put(key_part(step), "");
    batch.erase_range(key_part(step - 1), key_part(step));
    must(data->write(std::move(batch), durability::lazy));
  }
  // The tombstones alone would take 120,000 bytes.
  EXPECT_TRUE(comes_true([&] { return bytes_beside_the_reserve(files) < 80'000; })) << files.used_bytes();
  EXPECT_EQ(must(data->keys("", "\xff")), std::vector{key_part(3000)});
}

}  // namespace
}  // namespace meander
