#include <algorithm>
#include <sstream>

#include <meander/typed_records.hpp>

#include "components.hpp"
#include "grib_file.hpp"
#include "grib_message.hpp"
#include "menu.hpp"
#include "view.hpp"

namespace meander::atmosphere {

MEANDER_FIELDS(spectral_field, time, species, level, truncation, coefficients)

namespace {

constexpr std::size_t grib_batch_bytes = std::size_t{1} << 20;

/// In the order of the file. Faulty messages are left for the reading to report.
menu survey(grib_file& file) {
  menu found;
  const auto note = [&](std::string_view species, double level) {
    if (std::ranges::count(found.species, species) == 0) found.species.emplace_back(species);
    const auto whole_level = static_cast<std::int64_t>(level);
    if (std::ranges::count(found.levels, whole_level) == 0) found.levels.push_back(whole_level);
    return false;
  };
  for (grib_piece piece; piece.end < file.size();) {
    piece = file.next(piece.end);
    try {
      if (!piece.message.empty()) decode_grib(piece.message, note);
    } catch (const record_error&) {
      continue;
    }
  }
  return found;
}

class grib_source final : public source_operation {
 public:
  grib_source(std::string path, view wanted, bool offers_menu, files& node_files)
      : path_(std::move(path)), wanted_(std::move(wanted)), file_(node_files.open_to_read(path_)) {
    if (offers_menu) offered_ = survey(file_);
  }

  void restore(std::string_view position) override {
    if (!(std::istringstream(std::string(position)) >> offset_ >> pieces_ >> last_start_ >> last_hash_))
      throw fatal_error("the saved position is not one of a `grib_source`");
    if (pieces_ > 0 && (offset_ > file_.size() || stable_hash(file_.next(last_start_).message) != last_hash_))
      throw fatal_error(path_ + " has changed since it was read; put it back, or start over with --fresh");
  }

  std::string position() const override {
    return std::to_string(offset_) + " " + std::to_string(pieces_) + " " + std::to_string(last_start_) + " " +
           std::to_string(last_hash_);
  }

  void read(std::size_t limit, source_output& out) override {
    std::vector<spectral_field> fields;
    for (std::size_t bytes = 0;
         !out.finished && bytes < grib_batch_bytes && fields.size() + out.rejected.size() < limit;) {
      const grib_piece piece = file_.next(offset_);
      bytes += piece.end - offset_;
      if (!piece.message.empty() || !piece.fault.empty()) bytes += take(piece, fields, out);
      offset_ = piece.end;
      out.finished = offset_ == file_.size();
    }
    if (!fields.empty()) out.rows = std::make_shared<typed_records<spectral_field>>(std::move(fields));
    if (out.rows && offered_) out.rows = offered_->attached_to(*out.rows);
  }

 private:
  /// Returns the bytes that it adds.
  std::size_t take(const grib_piece& piece, std::vector<spectral_field>& fields, source_output& out) {
    ++pieces_;
    last_start_ = offset_;
    last_hash_ = stable_hash(piece.message);
    try {
      if (!piece.fault.empty()) throw record_error(piece.fault);
      auto field = decode_grib(piece.message, [this](std::string_view species, double level) {
        return wanted_.shows(species, level);
      });
      if (!field) return 0;
      out.places.push_back(pieces_);
      return fields.emplace_back(std::move(*field)).coefficients.size() * sizeof(double);
    } catch (const record_error& error) {
      out.rejected.push_back({pieces_, error.what(),
                              "bytes " + std::to_string(piece.start) + " to " + std::to_string(piece.end)});
      return 0;
    }
  }

  std::string path_;
  view wanted_;
  grib_file file_;
  std::optional<menu> offered_;
  std::uint64_t offset_ = 0;
  std::uint64_t pieces_ = 0;
  // Of the latest piece, to notice a file that was replaced.
  std::uint64_t last_start_ = 0;
  std::uint64_t last_hash_ = 0;
};

blueprint configure_grib_source(const component_setup& setup) {
  const std::string path = setup.path(setup.options["path"]);
  if (path == "-") setup.options["path"].fail("GRIB cannot be read from standard input");
  if (setup.files != nullptr) {
    const auto found = setup.files->inspect(path);
    if (!found || !found->regular) setup.options["path"].fail("there is no file " + path);
  }
  const options shared = setup.options["shared"];
  const bool offers_menu = setup.options["menu"] && setup.options["menu"].boolean();
  blueprint made{
      .structure = structure::source,
      .output = &typed_records<spectral_field>::typed(),
      .fields = field_names<spectral_field>(),
      .make_source =
          [path, offers_menu, wanted = view(setup.options["view"])](const task_context& task) {
            return std::make_unique<grib_source>(path, wanted, offers_menu, *task.files);
          },
      .repeatable = true,
      .finite = true,
      .describe_place = [path](std::uint64_t place) { return path + " message " + std::to_string(place); },
      .state_layout = "GRIB file " + path,
      .pinned = !(shared && shared.boolean()),
      .reads = {path}};
  if (offers_menu) menu::declare(made);
  return made;
}

}  // namespace

component_type grib_source_type() {
  return {
      "grib_source",
      "Reads spectral fields from a GRIB file",
      {{"path", "the file"}, {"shared", "every node has the file at this path"}, menu::help(), view::help()},
      configure_grib_source};
}

}  // namespace meander::atmosphere
