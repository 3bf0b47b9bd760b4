#include "bench/cg/word_reader.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <istream>

#include <fmt/format.h>

namespace cg {
namespace {

/// `from_chars` takes no plus sign.
std::string_view without_plus(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  return word;
}

template <class T>
std::errc parse_all(std::string_view word, T& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

}  // namespace

InputError::InputError(std::int64_t line, const std::string& cause)
    : runtime_error(fmt::format("line {}: {}", line, cause)) {}

std::string quoted_word(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string text = "'";
  for (const char c : word.substr(0, longest)) {
    text += c >= ' ' && c <= '~' ? std::string(1, c)
                                 : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return text + (word.size() > longest ? "...'" : "'");
}

WordReader::WordReader(std::istream& input) : input_(input.rdbuf()) {}

bool WordReader::read_line() {
  constexpr int end_of_input = std::char_traits<char>::eof();
  text_.clear();
  int c = input_->sbumpc();
  if (c == end_of_input) return false;
  ++line_;
  for (; c != end_of_input && c != '\n' && c != '\r'; c = input_->sbumpc()) {
    if (c == '\0') {
      throw InputError(line_, "this is not plain text; decompress it, or save it as UTF-8");
    }
    if (text_.size() == max_line_bytes) {
      throw InputError(line_, fmt::format("the line is longer than {} bytes", max_line_bytes));
    }
    text_ += static_cast<char>(c);
  }
  if (c == '\r' && input_->sgetc() == '\n') input_->sbumpc();

  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line_ == 1 && text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
  return true;
}

bool WordReader::next_line() {
  // DOS ended a file with 0x1A.
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\x1A'; };
  words_.clear();
  while (words_.empty() && read_line()) {
    auto begin = std::ranges::find_if_not(text_, is_blank);
    while (begin != text_.end()) {
      const auto end = std::find_if(begin, text_.end(), is_blank);
      words_.emplace_back(begin, end);
      begin = std::find_if_not(end, text_.end(), is_blank);
    }
  }
  return !words_.empty();
}

std::int64_t WordReader::whole_number(std::size_t word, std::string_view what) const {
  std::int64_t value = 0;
  const std::errc error = parse_all(without_plus(words_[word]), value);
  if (error == std::errc{} && value >= 0) return value;
  throw InputError(line_, fmt::format("the {} {} is {}", what, quoted_word(words_[word]),
                                      error == std::errc::invalid_argument ? "not a whole number"
                                                                           : "out of range"));
}

double WordReader::real_number(std::size_t word) const {
  std::string text(without_plus(words_[word]));
  std::ranges::replace_if(text, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  double value = 0;
  const std::errc error = parse_all(text, value);
  if (error == std::errc{} && std::isfinite(value)) return value;
  throw InputError(line_, fmt::format("the value {} is {}", quoted_word(words_[word]),
                                      error == std::errc::result_out_of_range
                                          ? "out of the range of a double"
                                          : "not a finite number such as -1.5e3"));
}

}  // namespace cg
