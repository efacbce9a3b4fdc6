#include "actors/connectors/lookup/lookup_table.hpp"

#include <algorithm>
#include <utility>

#include <meander/json.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/engine/operators/aggregate/key_types.hpp"
#include "actors/engine/operators/join/packed_cells.hpp"

namespace meander::joining {

blueprint table_origin::source(files* node_files) const {
  options given = notes.added_to(reading);
  if (optional_fields) given.set("optional_fields", optional_fields);
  if (encoding) given.set("encoding", encoding);
  given.set("path", options::scalar(path).placed_at(reading.place()));
  return file_source_type().configure({.options = given, .folder = "/", .files = node_files});
}

class lookup_table::builder {
 public:
  builder(const table_origin& origin, const blueprint& source, group_range groups)
      : origin_(origin), source_(source), groups_(groups), keys_(origin.key.fields) {}

  void add(const source_output& chunk) {
    if (!chunk.rejected.empty()) refuse(chunk.rejected.front().place, chunk.rejected.front().reason);
    if (!chunk.rows) return;
    const auto rows = chunk.rows->to_table();
    keys_.read({rows});
    std::vector<std::vector<std::size_t>> columns_by_shape;
    for (const shape_ptr& fields : rows->shapes()) columns_by_shape.push_back(columns_of(*fields));
    for (std::size_t row = 0; row < rows->size(); ++row) {
      ++count_;
      add_row(*rows, row, columns_by_shape[rows->shape_index(row)],
              chunk.places.empty() ? count_ : chunk.places[row]);
    }
  }

  lookup_table finish() && {
    if (count_ > 0 && made_.key_kinds_.empty()) {
      throw fatal_error("no row of " + origin_.path + " has the key; check `table_key` against its columns");
    }
    made_.edition_ = origin_.edition();
    made_.columns_ = std::make_shared<const shape>(std::move(columns_));
    return std::move(made_);
  }

 private:
  [[noreturn]] void refuse(std::uint64_t place, const std::string& cause) const {
    throw fatal_error("its table, " + source_.describe_place(place) + ": " + cause);
  }

  std::vector<std::size_t> columns_of(const shape& fields) {
    std::vector<std::size_t> columns;
    for (const std::string& name : fields) {
      columns.push_back(find_field(columns_, name).value_or(columns_.size()));
      if (columns.back() == columns_.size()) columns_.push_back(name);
    }
    return columns;
  }

  void add_row(const table& rows, std::size_t row, const std::vector<std::size_t>& columns,
               std::uint64_t place) {
    aggregate::key_view bytes;
    try {
      bytes = keys_.key(row);
    } catch (const record_error& error) {
      refuse(place, error.what());
    }
    if (keys_.has_null(row)) return;
    const std::span<const value> fields = keys_.fields(row);
    made_.key_kinds_.resize(fields.size());
    for (std::size_t field = 0; field < fields.size(); ++field)
      made_.key_kinds_[field] |= aggregate::kind_of_key(fields[field]);
    const std::uint64_t hash = keys_.hashes()[row];
    if (!groups_.contains(group_of_hash(hash))) return;

    cells_.assign(columns_.size(), value{});
    for (std::size_t cell = 0; cell < columns.size(); ++cell) cells_[columns[cell]] = rows.cells(row)[cell];
    std::string packed = pack_cells(cells_);
    const std::string* stored = made_.find(bytes, hash);
    if (stored == nullptr) return made_.add(bytes, hash, std::move(packed));
    if (*stored == packed) return;
    std::string key;
    append_json(key, fields.size() == 1 ? fields[0] : value::array(fields));
    refuse(place, "an earlier row has the key " + key + " too, with other values");
  }

  const table_origin& origin_;
  const blueprint& source_;
  group_range groups_;
  aggregate::key_reader keys_;
  std::vector<value> cells_;

  lookup_table made_;
  shape columns_;
  std::uint64_t count_ = 0;
};

lookup_table lookup_table::read(const table_origin& origin, const task_context& task) {
  constexpr std::size_t chunk_rows = 8192;
  const blueprint source = origin.source(nullptr);
  const auto reader = source.make_source(task);
  builder rows(origin, source, task.groups);
  reader->start();
  for (source_output chunk; !chunk.finished; rows.add(chunk)) {
    chunk = {};
    reader->read(chunk_rows, chunk);
  }
  return std::move(rows).finish();
}

const std::string* lookup_table::find(const aggregate::key_view& key, std::uint64_t hash) const {
  const group_rows& home = groups_[group_of_hash(hash)];
  const entry* found = likely_state(
      hash, home.index.find(hash, [&](std::uint32_t at) { return home.entries[at].key == key; }));
  return found != nullptr ? &found->cells : nullptr;
}

void lookup_table::add(const aggregate::key_view& key, std::uint64_t hash, std::string cells) {
  group_rows& home = groups_[group_of_hash(hash)];
  home.entries.push_back({aggregate::stored_key(key), std::move(cells)});
  home.index.push(hash);
  ++size_;
}

bool lookup_table::has_same_rows(const lookup_table& other) const {
  const auto is_in_other = [&](const entry& own) {
    const std::string* theirs = other.find(own.key, own.key.hash());
    return theirs != nullptr && *theirs == own.cells;
  };
  return *columns_ == *other.columns_ && size_ == other.size_ &&
         std::ranges::all_of(
             groups_, [&](const group_rows& each) { return std::ranges::all_of(each.entries, is_in_other); });
}

std::string lookup_table::type_clash(std::span<const value> key) const {
  for (std::size_t field = 0; field < key_kinds_.size(); ++field) {
    const aggregate::key_kinds asked = aggregate::kind_of_key(key[field]);
    const aggregate::key_kinds rival = aggregate::rivals_of(asked) & key_kinds_[field];
    if (rival == 0) continue;
    std::string text = "the key ";
    append_json(text, key[field]);
    text += asked == aggregate::number_key    ? " is a number"
            : asked == aggregate::boolean_key ? " is a boolean"
                                              : " is text";
    text += (key_kinds_[field] & asked) != 0 ? ", but some of the table's keys are "
                                             : ", but the table's keys are ";
    text += rival == aggregate::number_key    ? "numbers"
            : rival == aggregate::boolean_key ? "booleans"
                                              : "text";
    return text + "; give both the same type with `types`";
  }
  return {};
}

void lookup_table::save(key_group group, std::string& out) const {
  detail::put_text(out, edition_);
  detail::put_text(out, std::string(key_kinds_.begin(), key_kinds_.end()));
  detail::put_count(out, columns_->size());
  for (const std::string& name : *columns_) detail::put_text(out, name);
  detail::put_count(out, groups_.at(group).entries.size());
  for (const auto& [key, cells] : groups_.at(group).entries) {
    detail::put_text(out, key.bytes());
    detail::put_text(out, cells);
  }
}

void lookup_table::restore(key_group group, detail::byte_reader& in) {
  edition_ = in.text();
  const std::string_view kinds = in.text();
  key_kinds_.assign(kinds.begin(), kinds.end());
  shape names(in.count());
  for (std::string& name : names) name = in.text();
  columns_ = std::make_shared<const shape>(std::move(names));
  size_ -= std::exchange(groups_.at(group), {}).entries.size();
  for (std::size_t left = in.count(); left > 0; --left) {
    const aggregate::key_view key(in.text());
    add(key, key.hash(), std::string(in.text()));
  }
}

}  // namespace meander::joining
