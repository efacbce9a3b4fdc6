#pragma once

// Boost's binary archives over plain bytes, with no stream or locale in between.

#include <streambuf>
#include <string>
#include <string_view>
#include <typeinfo>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/library_version_type.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/version.hpp>

#include <meander/detail/bytes.hpp>

namespace meander::detail {

/// Appends to a string, without buffering.
class archive_writer : std::streambuf {
 public:
  explicit archive_writer(std::string& out);
  ~archive_writer() override;

  boost::archive::binary_oarchive& archive() { return archive_; }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize size) override;

  std::string& out_;
  boost::archive::binary_oarchive archive_;
};

/// When it is destroyed, it moves the reader past what the archive has read.
class archive_reader : std::streambuf {
 public:
  explicit archive_reader(byte_reader& in);
  ~archive_reader() override;

  boost::archive::binary_iarchive& archive() { return archive_; }

 private:
  std::streambuf& over(byte_reader rest);

  byte_reader& in_;
  boost::archive::binary_iarchive archive_;
};

/// The name as it is written in C++, less any anonymous namespace.
std::string type_name(const std::type_info& type);

/// Boost loads a later class version as if it were a known one, so we store and check it ourselves.
template <class State>
void put_class_version(std::string& out) {
  put_number<std::uint32_t>(out, boost::serialization::version<State>::value);
}
/// Returns the saved version.
std::uint32_t check_class_version(byte_reader& in, std::uint32_t known);

/// Turns the exception being handled into a `fatal_error` that says that saved state does not fit the type.
[[noreturn]] void rethrow_as_misfit(const std::type_info& type);

}  // namespace meander::detail
