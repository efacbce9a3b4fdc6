// Adds a table's columns to each record. The table is keyed state, so a replay, a migration or a split sees
// the rows that the first run saw, whatever has become of the file.

#include <meander/finite.hpp>
#include <meander/json.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/file/source_settings.hpp"
#include "actors/connectors/lookup/lookup_table.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"
#include "actors/engine/operators/aggregate/key_types.hpp"
#include "actors/engine/operators/join/packed_cells.hpp"
#include "actors/engine/operators/join/pairing.hpp"

namespace meander {
namespace joining {
namespace {

enum class if_missing : std::uint8_t { keep, drop, error };

/// The options that are passed on to the `file_source` that reads the table.
constexpr std::string_view reading_options[] = {"format", "types",   "delimiter",   "quote",
                                                "escape", "decimal", "header_line", "columns"};

struct lookup_plan {
  join_key key;
  table_origin origin;
  if_missing missing = if_missing::keep;
  pairing_rule pairing;
  std::string folder;
};

class lookup final : public aggregate::key_checking_operation, public detail::table_holder {
 public:
  lookup(const lookup_plan& checked, const task_context& task)
      : key_checking_operation(aggregate::key_type_check(checked.key.fields.size())),
        plan_(checked),
        task_(task),
        keys_(checked.key.fields) {}

  void restore(key_group group, std::string_view segment) override {
    detail::byte_reader in(segment);
    if (in.number<std::uint8_t>() != format) throw fatal_error("its saved table is of an unknown format");
    table_.restore(group, in);
    // Groups that other tasks saved may differ in whether they had prepared, and then none counts.
    const std::string prepared_before = prepared_.edition();
    prepared_.restore(group, in);
    prepared_agrees_ =
        prepared_agrees_ && (!std::exchange(restored_, true) || prepared_before == prepared_.edition());
    in.expect_end();
  }

  void start() override {
    if (!prepared_agrees_) prepared_ = {};
    if (table_.edition() == plan_.origin.edition()) return;
    table_ = lookup_table::read(plan_.origin, task_);
    unsaved_ = true;
  }

  /// Reads the new table now, so that a bad one is refused, and a checkpoint has it before it takes effect.
  void prepare(const change& proposed) override {
    if (proposed.what != change::kind::set) return;
    table_origin next = plan_.origin;
    bool names_table = false;
    for (const options& setting : proposed.settings.entries()) {
      if (setting.name() == "key" && task_.groups != group_range{} &&
          join_key::from(setting, std::nullopt).names != plan_.key.names)
        throw fatal_error("its tasks get their records by `key`; to change that, stop the job and resume it");
      if (setting.name() == "table") next.path = component_setup{.folder = plan_.folder}.path(setting);
      if (setting.name() == "version") next.version = setting ? setting.text() : "";
      if (setting.name() == "encoding") next.encoding = setting;
      names_table = names_table || setting.name() == "table" || setting.name() == "version" ||
                    setting.name() == "encoding";
    }
    if (!names_table) return;
    lookup_table read = lookup_table::read(next, task_);
    if (read.edition() == table_.edition() && !read.has_same_rows(table_)) {
      throw fatal_error(next.path +
                        " has changed, but the options have not; to load it, set a new `version`");
    }
    prepared_ = std::move(read);
    unsaved_ = true;
  }

  std::vector<std::string> loaded_fields() const override {
    shape names = *table_.columns();
    for (const std::string& name : *prepared_.columns()) {
      if (!find_field(names, name)) names.push_back(name);
    }
    return names;
  }

  void inherit(operation& previous) override {
    auto& before = dynamic_cast<lookup&>(previous);
    const bool reloads = before.table_.edition() != plan_.origin.edition();
    table_ = std::move(reloads ? before.prepared_ : before.table_);
    unsaved_ = true;
  }

  void save(state_writer& out) override {
    if (!std::exchange(unsaved_, false)) return;
    for (key_group group = task_.groups.first; group < task_.groups.end; ++group) {
      std::string segment;
      detail::put_number(segment, format);
      table_.save(group, segment);
      prepared_.save(group, segment);
      out.put_whole(group, std::move(segment));
    }
  }

  void process(const step_input& in, step_output& out) override {
    if (in.rows) look_up(in, out);
    if (!in.ends() && !key_types_.has_had_many()) return;
    for (std::size_t field = 0; field < table_.key_kinds().size(); ++field) {
      if (!aggregate::have_nothing_in_common(key_types_.kinds(field), table_.key_kinds()[field])) continue;
      throw fatal_error(
          "its key '" + plan_.key.names[field] +
          "' has only words on one side and none on the other, so nothing can match; check `key` and "
          "`table_key`, or give both the same type with `types`");
    }
  }

 private:
  static constexpr std::uint8_t format = 2;

  void look_up(const step_input& in, step_output& out) {
    const detail::keyed_rows input = detail::keyed_batch::rows_of(*in.rows);
    keys_.read(input);
    key_types_.note(keys_);
    found_.clear();
    aggregate::for_each_key(keys_.hashes(), table_, 1, out, [&](cause row, std::uint32_t /*likely*/) {
      const std::string* found = table_.find(keys_.key(row), keys_.hashes()[row]);
      if (found == nullptr) {
        if (std::string reason = objection(keys_.fields(row)); !reason.empty())
          return out.rejected.push_back({row, std::move(reason)});
        if (plan_.missing != if_missing::keep) return;
      }
      found_.push_back(found);
      out.causes.push_back(row);
    });
    if (found_.empty()) return;

    const auto* columns = detail::column_batch::of(*input.rows);
    if (columns != nullptr && !columns->memory().are_many()) {
      out.rows = add_columns(*columns, out.causes);
    } else {
      out.rows = add_cells(input.rows->to_table(), out.causes);
    }
  }

  /// The input's own columns are shared.
  records_ptr add_columns(const detail::column_batch& input, std::span<const cause> kept) {
    const pair_layout layout(plan_.pairing, *input.fields(), *table_.columns());
    auto memory = std::make_shared<arena>();
    std::vector<detail::column_builder> added;
    while (added.size() < layout.right_cells.size()) added.emplace_back(kept.size());
    for (const std::string* found : found_) {
      const std::span<const value> cells = unpack(found, *memory);
      for (std::size_t field = 0; field < added.size(); ++field)
        added[field].append(layout.added(field, cells));
    }
    std::vector<detail::column> columns = input.columns();
    if (kept.size() < input.size()) detail::column::select(columns, kept);
    for (detail::column_builder& each : added) columns.push_back(std::move(each).finish());
    detail::lenders lent = input.memory();
    lent.arenas.push_back(std::move(memory));
    return std::make_shared<detail::column_batch>(layout.fields, std::move(columns), kept.size(),
                                                  std::move(lent));
  }

  records_ptr add_cells(const std::shared_ptr<const table>& input, std::span<const cause> kept) {
    pairing pairs(plan_.pairing);
    for (std::size_t each = 0; each < kept.size(); ++each) {
      pairs.add({input->shapes()[input->shape_index(kept[each])], input->cells(kept[each])},
                {table_.columns(), unpack(found_[each], pairs.memory())});
    }
    return std::move(pairs).take(input);
  }

  /// They last until the next call.
  std::span<const value> unpack(const std::string* found, arena& memory) {
    if (found == nullptr) return {};
    unpack_cells(*found, cells_, memory);
    return cells_;
  }

  /// Why a record whose key has no row in the table is rejected. Empty if it is not.
  std::string objection(std::span<const value> key) const {
    if (std::string clash = table_.type_clash(key); !clash.empty()) return clash;
    if (plan_.missing != if_missing::error) return {};
    std::string text = "the table has no row with the key ";
    append_json(text, key.size() == 1 ? key[0] : value::array(key));
    return text;
  }

  const lookup_plan plan_;
  const task_context& task_;
  aggregate::key_reader keys_;
  /// For each record that is put out: its packed row of the table, or null.
  std::vector<const std::string*> found_;
  std::vector<value> cells_;

  lookup_table table_;
  /// What a `set` that has yet to take effect will load.
  lookup_table prepared_;
  bool prepared_agrees_ = true;
  bool restored_ = false;
  bool unsaved_ = false;
};

/// For a state layout.
std::string spelled_out(const options& option) {
  if (option.type() == options::kind::scalar) return option.text();
  const bool is_map = option.type() == options::kind::map;
  std::string text;
  for (const options& part : is_map ? option.entries() : option.items()) {
    text += " " + (is_map ? part.name() + "=" : "") + spelled_out(part);
  }
  return text;
}

table_origin read_table_origin(const component_setup& setup) {
  const options& given = setup.options;
  table_origin origin{.path = setup.path(given["table"]),
                      .version = given["version"] ? given["version"].text() : "",
                      .optional_fields = given["optional_fields"],
                      .encoding = given["encoding"]};
  if (origin.path == "-") given["table"].fail("a table cannot come from standard input");
  origin.reading =
      options::map().placed_at(given["table"].place()).belonging_to("the table of '" + setup.name + "'");
  for (const std::string_view name : reading_options) {
    if (given[name]) origin.reading.set(std::string(name), given[name]);
  }
  return origin;
}

/// A table that is not here may be in the job's state, or on another node. If not, start() reports it.
blueprint preview_table(const table_origin& origin, const component_setup& setup) {
  files* node_files = setup.files;
  try {
    if (node_files != nullptr) find_inputs(*node_files, file_pattern(setup, setup.options["table"]));
  } catch (const fatal_error&) {
    node_files = nullptr;
  }
  return origin.source(node_files);
}

blueprint configure_lookup(const component_setup& setup) {
  const options& given = setup.options;
  const known_fields input_fields = setup.input_fields();
  lookup_plan plan{.key = join_key::from(given["key"], input_fields),
                   .origin = read_table_origin(setup),
                   .folder = setup.folder};
  const options table_key = given[given["table_key"] ? "table_key" : "key"];
  const auto notes = detail::field_notes::from(given);
  plan.origin.notes = {.used = join_key::from(table_key, std::nullopt).names,
                       .seen = notes.seen,
                       .stand_in = notes.stand_in,
                       .types = notes.types};
  const blueprint preview = preview_table(plan.origin, setup);
  const known_fields& columns = preview.fields;
  plan.origin.key = join_key::from(table_key, notes.stand_in.empty() ? columns : std::nullopt);
  plan.origin.key.require_length_of(plan.key, table_key);
  if (given["missing"])
    plan.missing = static_cast<if_missing>(given["missing"].one_of({"keep", "drop", "error"}));
  plan.pairing = {.prefix = setup.name + "_", .left_out = plan.origin.key.names, .used = notes.used};

  blueprint design;
  design.structure = structure::keyed;
  design.takes_fragments = true;
  design.output = &table::table_type();
  if (input_fields && columns) design.fields = plan.pairing.known_paired(*input_fields, *columns);
  design.types = plan.pairing.paired_types({.fields = input_fields, .types = setup.input_types()},
                                           {.fields = columns, .types = preview.types});
  design.make = [plan](const task_context& task) { return std::make_unique<lookup>(plan, task); };
  design.partition = aggregate::partition_noting_types(plan.key.fields);
  design.for_scan = [](const shape& wanted) { return scan_stage{.needs = wanted, .adds_fields = true}; };
  design.state_layout = "a table by" + plan.origin.key.describe() + spelled_out(plan.origin.reading);
  design.inherits_state = true;
  // The table is not among `reads`, which cannot change while a job runs.
  design.pinned = !given["shared"] || !given["shared"].boolean();
  return design;
}

}  // namespace
}  // namespace joining

component_type lookup_type() {
  std::vector<option_help> help{
      {"table", "the file with the table"},
      {"key", "the record's field, or list of fields, to look up"},
      {"table_key", "the table's column or columns (default: `key`)"},
      {"missing", "keep (the default), drop or error: what becomes of a record that the table lacks"},
      {"version", "any text; setting another reads the file again"},
      {"shared", "every node has this file at this path, so the lookup may move"}};
  for (option_help& each : file_source_type().options) {
    if (std::ranges::count(joining::reading_options, each.name) > 0 || each.name == "optional_fields" ||
        each.name == "encoding")
      help.push_back(std::move(each));
  }
  return {"lookup", "Adds a table's columns to each record", std::move(help), joining::configure_lookup};
}

}  // namespace meander
