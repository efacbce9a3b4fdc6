#pragma once

// Files with tabs are of two kinds. Spreadsheets and data frames quote cells as in CSV. In plain TSV a quote
// is an ordinary character, and no cell holds a tab or a line break.

#include <cstddef>
#include <string_view>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

/// The dialect that a sample of a file with tabs shows.
csv_dialect detect_tab_quoting(input_sample sample, char newline);

/// Decides an undecided dialect if a cell of this line begins with a quote.
void settle_tab_quoting(std::string_view line, csv_dialect& dialect);

/// Whether a record of several lines begins and ends with one that is a whole row by itself.
bool joins_whole_rows(std::string_view record, char newline, std::size_t width);

}  // namespace meander
