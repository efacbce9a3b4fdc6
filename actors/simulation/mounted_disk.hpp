#pragma once

#include <string>
#include <string_view>

#include "storage/base/disk.hpp"

namespace meander {

inline constexpr const char* shared_folder = "/shared";

/// A machine's own disk, with one that all machines share mounted at shared_folder.
class mounted_disk final : public disk {
 public:
  mounted_disk(disk& own, disk& shared) : own_(own), shared_(shared) {}

  result<std::unique_ptr<disk_file>> open(const std::string& path, access mode) override {
    return at(path).open(path, mode);
  }
  result<disk_entry> inspect(const std::string& path) override { return at(path).inspect(path); }
  result<std::vector<std::string>> list(const std::string& folder) override {
    return at(folder).list(folder);
  }
  result<> make_folders(const std::string& folder) override { return at(folder).make_folders(folder); }
  result<> sync_folder(const std::string& folder) override { return at(folder).sync_folder(folder); }
  result<> rename(const std::string& from, const std::string& to) override {
    return at(from).rename(from, to);
  }
  result<> remove(const std::string& path) override { return at(path).remove(path); }
  result<std::string> resolve(const std::string& path) override { return at(path).resolve(path); }
  result<std::unique_ptr<disk_lock>> lock(const std::string& path) override { return at(path).lock(path); }

 private:
  disk& at(std::string_view path) {
    return path.substr(0, path.find('/', 1)) == shared_folder ? shared_ : own_;
  }

  disk& own_;
  disk& shared_;
};

}  // namespace meander
