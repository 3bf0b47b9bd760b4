#include "tests/cuda_stand_in/ptx/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"

namespace cuda_stand_in {
namespace {

std::size_t word_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    const char c = text[length];
    if (std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%' || c == '.') {
      ++length;
    } else if (text.substr(length).starts_with("::")) {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

bool ends_with_line(Token word) {
  return word == ".version" || word == ".target" || word == ".address_size" || word == ".loc" ||
         word == ".file";
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  const auto skip_past = [&](std::string_view end) {
    const std::size_t found = text.find(end, 1);
    text.remove_prefix(found == std::string_view::npos ? text.size() : found + end.size());
  };
  while (!text.empty()) {
    const Token token = text.substr(0, std::max<std::size_t>(word_length(text), 1));
    if (text.starts_with("//") || ends_with_line(token)) {
      skip_past("\n");
    } else if (text.starts_with("/*")) {
      skip_past("*/");
    } else if (token == "\"") {
      skip_past("\"");
    } else {
      if (std::isspace(token[0]) == 0) tokens.push_back(token);
      text.remove_prefix(token.size());
    }
  }
  return tokens;
}

std::uint64_t number_of(Token token) {
  const bool is_float = token.size() > 2 && Token("fFdD").find(token[1]) != Token::npos;
  const std::string digits(token.substr(is_float ? 2 : 0));
  char* end = nullptr;
  const std::uint64_t value = std::strtoull(digits.c_str(), &end, is_float ? 16 : 0);
  if (end == digits.c_str() || (*end != '\0' && *end != 'U')) {
    throw KernelError(std::string(token) + " is not a number that is known here");
  }
  return value;
}

Token Tokens::take() {
  if (rest_.empty()) throw KernelError("a statement ends too early");
  const Token token = rest_.front();
  rest_ = rest_.subspan(1);
  return token;
}

bool Tokens::take_if(Token wanted) {
  if (peek() != wanted) return false;
  take();
  return true;
}

Tokens Tokens::take_until(Token mark) {
  std::size_t length = 0;
  for (int depth = 0; length < rest_.size() && (depth > 0 || rest_[length] != mark); ++length) {
    const char first = rest_[length][0];
    if (first == '(' || first == '{' || first == '[') ++depth;
    if (first == ')' || first == '}' || first == ']') --depth;
  }
  const Tokens taken(rest_.first(length));
  rest_ = rest_.subspan(std::min(length + 1, rest_.size()));
  return taken;
}

std::string Tokens::text() const {
  std::string text;
  for (const Token token : rest_) text.append(text.empty() ? "" : " ").append(token);
  return text;
}

Declaration::Declaration(Tokens tokens) {
  while (tokens.peek().starts_with('.')) {
    const Token word = tokens.take();
    if (word == ".align") {
      alignment = number_of(tokens.take());
    } else if (word == ".extern") {
      is_extern = true;
    } else if (word.size() > 2 && std::isdigit(word[2]) != 0) {
      const std::uint64_t size = number_of(word.substr(2));
      if (word[1] == 'v') count = size;
      if (word[1] != 'v') element_bytes = size / 8;
    } else if (space.empty() && word != ".visible" && word != ".weak") {
      space = word;
    }
  }
  name = tokens.take();
  is_numbered = tokens.take_if("<");
  if (is_numbered) tokens.take_until(">");
  alignment = std::max(alignment, element_bytes * count);
  while (tokens.take_if("[")) {
    const Tokens extent = tokens.take_until("]");
    count *= extent.empty() ? 0 : number_of(extent.peek());
  }
  rest = tokens;
}

std::uint64_t Declaration::place(std::uint64_t& used) const {
  const std::uint64_t offset = (used + alignment - 1) / alignment * alignment;
  used = offset + element_bytes * count;
  return offset;
}

}  // namespace cuda_stand_in
