#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/setup/serving_flags.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

/// A temperature analysis by ECMWF, which comes with ecCodes.
constexpr const char* sample_field = "/usr/share/eccodes/samples/sh_pl_grib2.tmpl";

constexpr const char* viewer_job = R"(job: atmosphere
plugins: [atmosphere]
components:
  model:
    type: atmosphere_model
    initial: {}
    truncation: 63
    rate: 4
    menu: true
    view: {{species: o3, levels: 20}}
  grids:  {{type: spec2grid, input: model, passes: cost}}
  viewer: {{type: grid_reduce, input: grids, steer: [grids], view: {{species: o3, levels: 20}}}}
  end:    {{type: discard, input: viewer}}
)";

/// Nothing of a viewing is worth resuming.
class passing_folder {
 public:
  passing_folder() : path_(std::filesystem::temp_directory_path() / "meander-view-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr)
      throw command_failed(disk_failure("create", path_, errno).message);
  }
  passing_folder(const passing_folder&) = delete;
  passing_folder& operator=(const passing_folder&) = delete;
  ~passing_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

int view(arguments given) {
  const std::string field = need(absolute_path(given.text("file", sample_field)));
  if (!std::filesystem::is_regular_file(field)) {
    throw usage_error("there is no file " + field + "; name a GRIB file with a field in spherical harmonics");
  }
  const passing_folder folder;
  const std::string job_file = folder.path() + "/atmosphere.yaml";
  need(write_private_file(job_file, fmt::format(viewer_job, json_parts::json(field).dump())));
  given.set("job-file", {options::scalar(job_file)});
  given.set("data", {options::scalar(folder.path() + "/data")});
  given.set("page", {options::scalar("/#/jobs/atmosphere/viewer")});
  if (!given.has("http")) given.set("http", {options::scalar(default_http_address)});
  return run_command().run(given);
}

}  // namespace

command view_command() {
  const parameters own{
      {"http", "HOST:PORT", "Where the viewer is served (default: 127.0.0.1:7480)"},
      {"nodes", "N", "Run on N local node processes"},
      {"set", "KEY=VALUE", "Override a part of the job, as in model.truncation=106", /*repeats=*/true}};
  return {.name = "view",
          .summary = "Set a real field of the atmosphere in motion, and serve a live map of it",
          .example = "meander view --nodes 3",
          .operands = {{.name = "file",
                        .value = "FILE",
                        .help = "GRIB, in spherical harmonics (default: a sample of ecCodes)",
                        .optional = true}},
          .flags = own + log_flags("off") + credential_flags(),
          .run = view};
}

}  // namespace meander
