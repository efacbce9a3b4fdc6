#include "actors/simulation/kit/test_files.hpp"

#include <meander/error.hpp>

namespace meander {
namespace {

std::string in_test_folder(const std::string& path) {
  return path.starts_with('/') ? path : std::string(test_folder) + "/" + path;
}

void must_succeed(const auto& outcome) {
  if (!outcome) throw fatal_error(outcome.error().message);
}

}  // namespace

void write_test_file(disk& files, const std::string& path, std::string_view bytes) {
  const std::string whole = in_test_folder(path);
  must_succeed(files.make_folders(parent_folder(whole)));
  const auto file = files.open(whole, disk::access::write);
  must_succeed(file);
  must_succeed((*file)->truncate(0));
  must_succeed((*file)->write(0, bytes));
  must_succeed((*file)->sync());
  must_succeed(files.sync_folder(parent_folder(whole)));
}

result<std::string> read_test_file(disk& files, const std::string& path) {
  const auto file = files.open(in_test_folder(path), disk::access::read);
  if (!file) return file.error();
  const auto size = (*file)->size();
  if (!size) return size.error();
  std::string bytes(*size, 0);
  if (const auto read = (*file)->read(0, bytes); !read) return read.error();
  return bytes;
}

}  // namespace meander
