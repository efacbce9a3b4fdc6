#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <meander/options.hpp>

#include "actors/connectors/formats/framing.hpp"

namespace meander {

enum class file_format : std::uint8_t { csv, jsonl, json, lines };

std::string name_of(file_format format);

/// What the `format` option says, or else the path's extension. Nothing if neither tells.
std::optional<file_format> choose_format(const options& component, std::string_view path);

/// Refuses a sink's path whose extension promises what it cannot write.
void require_writable_extension(const options& component, std::string_view path);

/// What the `delimiter` option says, or a tab for a path that ends in ".tsv".
std::optional<char> choose_delimiter(const options& component, std::string_view path);

/// What the options `quote` and `escape` say, if either is given.
std::optional<csv_quoting> choose_quoting(const options& component);

/// The `columns` option: distinct names, or none.
std::vector<std::string> choose_columns(const options& component);

/// Such as "500kB", "1.5 GB", "64MiB" or "4096".
std::uint64_t read_byte_size(const options& given);

/// Refuses those of the named options that are given, unless the format is CSV.
void require_csv_for(const options& component, std::optional<file_format> format,
                     const std::vector<std::string>& names);

/// The name without an extension that a compressor adds, such as ".gz" or ".xz".
std::string_view without_packing(std::string_view name);

}  // namespace meander
