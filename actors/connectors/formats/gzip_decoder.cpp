#include "actors/connectors/formats/gzip_decoder.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <new>
#include <utility>

#include <meander/error.hpp>

namespace meander {

gzip_decoder::gzip_decoder(std::string name) : name_(std::move(name)), stream_(std::make_unique<z_stream>()) {
  constexpr int gzip_wrapper = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
}

gzip_decoder::~gzip_decoder() {
  inflateEnd(stream_.get());
}

void gzip_decoder::feed(std::string packed) {
  packed_ = std::move(packed);
  stream_->next_in = reinterpret_cast<Bytef*>(packed_.data());
  stream_->avail_in = static_cast<uInt>(packed_.size());
}

bool gzip_decoder::unpack(std::string& out, std::size_t most) {
  z_stream& stream = *stream_;
  const std::size_t before = out.size();
  out.resize(before + most);
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + before);
  stream.avail_out = static_cast<uInt>(most);
  for (int status = Z_OK; stream.avail_out > 0 && status != Z_BUF_ERROR;) {
    // Archivers pad the last member with zeros.
    for (; !inside_member_ && stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in)
      ++stream.next_in;
    if (!inside_member_ && stream.avail_in == 0) break;
    status = inflate(&stream, Z_NO_FLUSH);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(&stream);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      throw fatal_error(fmt::format("{} is a damaged gzip file: {}", name_,
                                    stream.msg != nullptr ? stream.msg : zError(status)));
    }
  }
  out.resize(out.size() - stream.avail_out);
  return out.size() > before;
}

void gzip_decoder::finish() const {
  if (inside_member_) throw fatal_error(name_ + " is a gzip file whose end is missing");
}

}  // namespace meander
