#include "bench/cg/matrix_market.hpp"

#include <cctype>
#include <cmath>
#include <ostream>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "bench/cg/assemble.hpp"

namespace cg {
namespace {

struct MatrixHeader {
  bool vector = false;  ///< Its lines name no column.
  bool coordinate = false;
  bool symmetric = false;
  std::int64_t size_line = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
};

std::string lower_case(std::string_view word) {
  std::string text(word);
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

bool next_data_line(WordReader& reader) {
  while (reader.next_line()) {
    if (!reader.words().front().starts_with('%')) return true;
  }
  return false;
}

void expect_words(const WordReader& reader, std::size_t count, std::string_view form) {
  if (reader.words().size() == count) return;
  throw InputError(reader.line(),
                   fmt::format("expected '{}', but the line has {} word{}", form,
                               reader.words().size(), reader.words().size() == 1 ? "" : "s"));
}

MatrixHeader read_banner(WordReader& reader) {
  if (!reader.next_line()) throw InputError("the file is empty");
  const auto word = [&reader](std::size_t i) { return lower_case(reader.words()[i]); };
  const auto refuse = [&reader](std::size_t i, std::string_view what, std::string_view wanted) {
    return InputError(reader.line(), fmt::format("the {} is {}, but must be {}", what,
                                                 quoted_word(reader.words()[i]), wanted));
  };
  // Files that printf has written often have lost one percent sign.
  if (word(0) != "%%matrixmarket" && word(0) != "%matrixmarket") {
    throw refuse(0, "first word", "'%%MatrixMarket'");
  }
  const bool vector = reader.words().size() > 1 && word(1) == "vector";
  // A vector has no symmetry, so some programs leave that word out.
  const bool has_symmetry = !vector || reader.words().size() != 4;
  if (has_symmetry) {
    expect_words(
        reader, 5,
        fmt::format("%%MatrixMarket {} FORMAT FIELD SYMMETRY", vector ? "vector" : "matrix"));
  }
  if (!vector && word(1) != "matrix") throw refuse(1, "object", "'matrix' or 'vector'");
  if (word(2) != "coordinate" && word(2) != "array") {
    throw refuse(2, "format", "'coordinate' or 'array'");
  }
  if (word(3) != "real" && word(3) != "double" && word(3) != "integer") {
    throw refuse(3, "field", "'real' or 'integer'");
  }
  if (has_symmetry && word(4) != "general" && word(4) != "symmetric") {
    throw refuse(4, "symmetry", "'symmetric' or 'general'");
  }
  return {.vector = vector,
          .coordinate = word(2) == "coordinate",
          .symmetric = has_symmetry && word(4) == "symmetric"};
}

/// Completes the header of the banner.
MatrixHeader read_sizes(WordReader& reader, MatrixHeader header) {
  if (!next_data_line(reader)) {
    throw InputError(reader.line(), "the file is truncated: it ends before its size line");
  }
  // Some programs put a vector's banner on a matrix of one column.
  const std::size_t words = reader.words().size();
  const std::size_t matrix_words = header.coordinate ? 3 : 2;
  if (words >= matrix_words) header.vector = false;
  if (!header.vector) {
    expect_words(reader, matrix_words, header.coordinate ? "ROWS COLUMNS ENTRIES" : "ROWS COLUMNS");
  }
  header.size_line = reader.line();
  header.rows = reader.whole_number(0, "number of rows");
  header.columns = header.vector ? 1 : reader.whole_number(1, "number of columns");
  if (header.rows > max_rows || header.columns > max_rows) {
    throw InputError(reader.line(), fmt::format("the size {} x {} is past the limit of {} rows",
                                                header.rows, header.columns, max_rows));
  }
  // Lis gives only a vector's length, and lists every entry.
  header.entries = header.coordinate && words > 1
                       ? reader.whole_number(words - 1, "number of entries")
                       : header.rows * header.columns;
  return header;
}

Index read_index(const WordReader& reader, std::size_t word, std::string_view what,
                 std::int64_t size) {
  const std::int64_t index = reader.whole_number(word, what);
  if (index < 1 || index > size) {
    throw InputError(reader.line(), fmt::format("the {} {} is out of range: it must be 1 to {}",
                                                what, index, size));
  }
  return static_cast<Index>(index - 1);
}

std::vector<Entry> read_entries(WordReader& reader, const MatrixHeader& header) {
  std::vector<Entry> entries;
  for (std::int64_t i = 0; i < header.entries; ++i) {
    if (!next_data_line(reader)) {
      throw InputError(reader.line(),
                       fmt::format("the file is truncated: it ends after {} entries, but the size "
                                   "line (line {}) promises {}",
                                   i, header.size_line, header.entries));
    }
    if (header.coordinate && header.vector) {
      expect_words(reader, 2, "ROW VALUE");
      entries.push_back(
          {read_index(reader, 0, "row", header.rows), 0, reader.real_number(1), reader.line()});
    } else if (header.coordinate) {
      expect_words(reader, 3, "ROW COLUMN VALUE");
      entries.push_back({read_index(reader, 0, "row", header.rows),
                         read_index(reader, 1, "column", header.columns), reader.real_number(2),
                         reader.line()});
    } else {
      expect_words(reader, 1, "VALUE");
      entries.push_back({static_cast<Index>(i % header.rows), static_cast<Index>(i / header.rows),
                         reader.real_number(0), reader.line()});
    }
  }
  if (next_data_line(reader)) {
    throw InputError(reader.line(),
                     fmt::format("there are more entries than the {} that the size line (line {}) "
                                 "promises",
                                 header.entries, header.size_line));
  }
  return entries;
}

}  // namespace

SparseRows read_matrix(std::istream& input) {
  WordReader reader(input);
  const MatrixHeader banner = read_banner(reader);
  if (banner.vector)
    throw InputError(reader.line(), "the object is 'vector', but must be 'matrix'");
  const MatrixHeader header = read_sizes(reader, banner);
  if (!header.coordinate) {
    throw InputError(header.size_line,
                     "this is a dense array; a matrix must be in coordinate format");
  }
  if (header.rows != header.columns) {
    throw InputError(header.size_line, fmt::format("the matrix is {} x {}, which is not square",
                                                   header.rows, header.columns));
  }
  if (header.rows == 0) throw InputError(header.size_line, "the matrix has no rows");
  if (header.entries < header.rows) {
    throw InputError(header.size_line,
                     fmt::format("{} entries cannot fill the diagonal of {} rows, so the matrix is "
                                 "not positive definite",
                                 header.entries, header.rows));
  }
  return assemble(read_entries(reader, header), header.rows, header.symmetric);
}

std::vector<double> read_vector(std::istream& input, std::int64_t size) {
  WordReader reader(input);
  const MatrixHeader header = read_sizes(reader, read_banner(reader));
  if (header.rows * header.columns != size || (header.rows != 1 && header.columns != 1)) {
    throw InputError(header.size_line, fmt::format("the vector is {} x {}, but must be {} x 1",
                                                   header.rows, header.columns, size));
  }
  std::vector<double> values(size);
  for (const Entry& entry : read_entries(reader, header)) {
    double& value = values[entry.row + entry.column];
    value += entry.value;
    if (!std::isfinite(value)) throw InputError(entry.line, "the duplicates' sum overflows");
  }
  return values;
}

void write_vector(std::ostream& output, std::span<const double> values) {
  output << fmt::format("%%MatrixMarket matrix array real general\n{} 1\n", values.size());
  for (const double value : values) output << fmt::format("{}\n", value);
}

}  // namespace cg
