#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cuda_stand_in {

using Token = std::string_view;

/// Splits PTX into words and single marks. It drops comments, and the directives that end with
/// their line instead of a semicolon.
std::vector<Token> tokenize(std::string_view text);

/// An integer in any base, or the bits of a literal such as `0f3F800000`.
std::uint64_t number_of(Token token);

/// Reads tokens from the front. Reading past the end throws.
class Tokens {
 public:
  Tokens() = default;
  explicit Tokens(std::span<const Token> tokens) : rest_(tokens) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  /// Empty past the end.
  [[nodiscard]] Token peek(std::size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : Token();
  }
  Token take();
  bool take_if(Token wanted);
  /// Takes all up to the mark, or to the end, and drops the mark. Brackets hide what they enclose.
  Tokens take_until(Token mark);

  /// For messages.
  [[nodiscard]] std::string text() const;

 private:
  std::span<const Token> rest_;
};

/// A declaration such as `.shared .align 8 .b8 tile[256] = {1, 2}`, or `.reg .b32 %r<9>`.
struct Declaration {
  explicit Declaration(Tokens tokens);

  /// Places it after `used` bytes, which grows, and returns its offset.
  std::uint64_t place(std::uint64_t& used) const;

  Token space;
  Token name;
  bool is_extern = false;
  bool is_numbered = false;  ///< It declares `%r0`, `%r1` and so on.
  std::uint64_t element_bytes = 1;
  std::uint64_t count = 1;
  std::uint64_t alignment = 0;
  /// The initial values, or more names after a comma.
  Tokens rest;
};

}  // namespace cuda_stand_in
