#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace meander {

inline constexpr std::string_view gzip_signature = "\x1F\x8B";

/// Unpacks gzip a piece at a time, so memory does not depend on how well it was packed. Several members, as
/// `cat a.gz b.gz` gives, are one stream. Throws `fatal_error` for damage.
class gzip_decoder {
 public:
  /// `name` is for messages.
  explicit gzip_decoder(std::string name);
  gzip_decoder(const gzip_decoder&) = delete;
  gzip_decoder& operator=(const gzip_decoder&) = delete;
  ~gzip_decoder();

  /// Requires that unpack() has used up what came before.
  void feed(std::string packed);
  /// Appends at most `most` bytes. False if it needs to be fed.
  bool unpack(std::string& out, std::size_t most);
  /// Nothing more will be fed.
  void finish() const;

 private:
  std::string name_;
  std::unique_ptr<z_stream_s> stream_;
  std::string packed_;
  bool inside_member_ = false;
};

}  // namespace meander
