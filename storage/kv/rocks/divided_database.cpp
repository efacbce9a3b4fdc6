#include "storage/kv/rocks/divided_database.hpp"

#include <algorithm>
#include <utility>

#include "storage/kv/rocks/durable_database.hpp"

namespace meander {
namespace {

class divided_database final : public database {
 public:
  divided_database(std::unique_ptr<durable_database> prompt, std::unique_ptr<durable_database> bulk,
                   key_filter is_bulk)
      : prompt_(std::move(prompt)), bulk_(std::move(bulk)), is_bulk_(std::move(is_bulk)) {}

  result<std::string> get(std::string_view key) override { return home_of(key).get(key); }

  result<> scan(std::string_view from, std::string_view to, const visitor& visit) override {
    return home_of(from).scan(from, to, visit);
  }

  result<std::vector<std::string>> keys(std::string_view from, std::string_view to) override {
    auto all = prompt_->keys(from, to);
    auto others = all ? bulk_->keys(from, to) : all;
    if (!others) return others;
    const auto middle =
        all->insert(all->end(), std::move_iterator(others->begin()), std::move_iterator(others->end()));
    std::inplace_merge(all->begin(), middle, all->end());
    return all;
  }

  result<> write(write_batch batch, durability level) override {
    durable_database& home = batch.changes.empty() ? *prompt_ : home_of(batch.changes.front().key);
    for (const auto& change : batch.changes)
      invariant(&home_of(change.key) == &home, "a batch stays in one database");
    auto written = home.write(std::move(batch), level);
    if (home.is_short_of_space()) (&home == prompt_.get() ? bulk_ : prompt_)->make_room();
    return written;
  }

 private:
  durable_database& home_of(std::string_view key) const { return is_bulk_(key) ? *bulk_ : *prompt_; }

  std::unique_ptr<durable_database> prompt_;
  std::unique_ptr<durable_database> bulk_;
  key_filter is_bulk_;
};

}  // namespace

result<std::unique_ptr<database>> open_divided_database(disk& files, const std::string& folder,
                                                        key_filter is_bulk, key_filter is_essential) {
  const std::string inner = folder + "/" + bulk_folder;
  // Opening replaces files. Without the lock the folder is new or in use, and opening says which.
  if (const auto lock = files.inspect(inner) ? files.lock(inner + "/LOCK") : failure{}) {
    if (const auto whole = rocks_engine::examine(files, inner); !whole) return whole.error();
  }
  auto prompt = durable_database::open(files, folder, std::move(is_essential));
  auto bulk = prompt ? durable_database::open(files, inner) : prompt.error();
  if (!bulk) return bulk.error();
  return std::unique_ptr<database>(
      std::make_unique<divided_database>(std::move(*prompt), std::move(*bulk), std::move(is_bulk)));
}

}  // namespace meander
