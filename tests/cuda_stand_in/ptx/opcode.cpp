#include "tests/cuda_stand_in/ptx/opcode.hpp"

#include <algorithm>
#include <cctype>

namespace cuda_stand_in {
namespace {

bool names_a_type(Token word) {
  return word == "pred" ||
         (word.size() > 1 && Token("bfsu").find(word[0]) != Token::npos &&
          std::all_of(word.begin() + 1, word.end(), [](char c) { return std::isdigit(c) != 0; }));
}

}  // namespace

Opcode::Opcode(Token word) {
  while (!word.empty()) {
    const Token part = word.substr(0, word.find('.'));
    word.remove_prefix(std::min(part.size() + 1, word.size()));
    if (name.empty()) {
      name = part;
    } else if (names_a_type(part)) {
      source_type = part;
      if (type.empty()) type = part;
    } else {
      modifiers.push_back(part);
    }
  }
}

Token Opcode::take_one_of(std::initializer_list<Token> choices) {
  for (const Token choice : choices) {
    if (std::erase(modifiers, choice) > 0) return choice;
  }
  return {};
}

bool is_type(Token type, char kind, std::size_t bytes) {
  if (type.empty() || type == "pred") return false;
  return (type[0] == 'b' ? 'u' : type[0]) == kind && number_of(type.substr(1)) == 8 * bytes;
}

}  // namespace cuda_stand_in
