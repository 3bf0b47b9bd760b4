#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cg {

/// Something is wrong with a file, and the message says what.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(std::int64_t line, const std::string& cause);
};

/// Reads text as lines of words. A line ends with LF, CRLF or CR.
class WordReader {
 public:
  static constexpr std::size_t max_line_bytes = 1 << 16;

  explicit WordReader(std::istream& input);

  /// Moves to the next line that has a word. Returns false at the end of the input.
  bool next_line();

  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }

  /// A word as a count or an index, which `what` names in an error.
  [[nodiscard]] std::int64_t whole_number(std::size_t word, std::string_view what) const;
  /// A word as a finite number, in C's notation or Fortran's.
  [[nodiscard]] double real_number(std::size_t word) const;

 private:
  bool read_line();

  std::streambuf* input_;
  std::int64_t line_ = 0;
  std::string text_;
  std::vector<std::string_view> words_;
};

/// A word from a file, quoted, cut short and made printable for a message.
std::string quoted_word(std::string_view word);

}  // namespace cg
