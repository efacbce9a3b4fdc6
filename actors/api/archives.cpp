#include <meander/detail/archives.hpp>

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include <meander/error.hpp>

namespace meander::detail {

archive_writer::archive_writer(std::string& out) : out_(out), archive_(*this, boost::archive::no_codecvt) {}

archive_writer::~archive_writer() = default;

std::streamsize archive_writer::xsputn(const char* bytes, std::streamsize size) {
  out_.append(bytes, static_cast<std::size_t>(size));
  return size;
}

archive_reader::archive_reader(byte_reader& in) : in_(in), archive_(over(in), boost::archive::no_codecvt) {}

archive_reader::~archive_reader() {
  in_ = byte_reader({gptr(), static_cast<std::size_t>(egptr() - gptr())});
}

std::streambuf& archive_reader::over(byte_reader rest) {
  const std::string_view bytes = rest.take(rest.left());
  // A streambuf never writes to its get area.
  char* first = const_cast<char*>(bytes.data());
  setg(first, first, first + bytes.size());
  return *this;
}

std::string type_name(const std::type_info& type) {
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, &status), std::free);
  std::string name = readable ? readable.get() : type.name();
  for (const std::string_view noise : {"(anonymous namespace)::", "__cxx11::"}) {
    for (auto at = name.find(noise); at != std::string::npos; at = name.find(noise))
      name.erase(at, noise.size());
  }
  return name;
}

std::uint32_t check_class_version(byte_reader& in, std::uint32_t known) {
  const auto saved = in.number<std::uint32_t>();
  if (saved <= known) return saved;
  throw std::runtime_error("it has class version " + std::to_string(saved) + ", and this build knows only " +
                           std::to_string(known));
}

void rethrow_as_misfit(const std::type_info& type) {
  const std::string misfit = "the saved state does not fit the type '" + type_name(type) + "'";
  try {
    throw;
  } catch (const fatal_error&) {
    throw;
  } catch (const unavailable&) {
    throw;
  } catch (const std::exception& cause) {
    throw fatal_error(misfit + ": " + cause.what());
  } catch (...) {
    throw fatal_error(misfit);
  }
}

}  // namespace meander::detail
