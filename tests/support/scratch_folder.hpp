#pragma once

#include <ftw.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "storage/base/result.hpp"

namespace meander {

/// A new temporary folder, removed with its content on destruction.
class scratch_folder {
 public:
  scratch_folder() {
    const char* root = std::getenv("TMPDIR");
    path_ = std::string(root != nullptr && root[0] == '/' ? root : "/tmp") + "/meander-test-XXXXXX";
    invariant(::mkdtemp(path_.data()) != nullptr, "a temporary folder can be made");
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() { remove_tree(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

  /// Creates or replaces a file, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const {
    std::ofstream file(*this / name, std::ios::binary);
    invariant((file << bytes).flush().good(), "a scratch file can be written");
    return *this / name;
  }

  /// Empty if there is no such file.
  std::string read(std::string_view name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(*this / name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  /// Removes a file, or a folder with its content.
  void remove(std::string_view name) const { remove_tree(*this / name); }

 private:
  static void remove_tree(const std::string& root) {
    constexpr int open_folders = 16;
    ::nftw(
        root.c_str(), [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); },
        open_folders, FTW_DEPTH | FTW_PHYS);
  }

  std::string path_;
};

}  // namespace meander
