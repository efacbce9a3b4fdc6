#pragma once

// Reads the name that typed_records gives a C++ type, as in "reading {site@0:text,cfs@32:f64}".

#include <string>

#include <meander/data_type.hpp>
#include <meander/records.hpp>

namespace meander {

/// Both are empty for any other type of record, such as a table.
std::string cpp_name_of(const record_type& type);
field_types member_types_of(const record_type& type);

}  // namespace meander
