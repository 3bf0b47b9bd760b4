#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/cuda_stand_in/ptx/tokens.hpp"

namespace cuda_stand_in {

/// The PTX of one source file, split into its functions and variables. It points into its own text.
struct Module {
  struct Function {
    /// A `.func`'s result comes first.
    std::vector<Declaration> parameters;
    /// What stands before the body, such as `.maxntid`.
    Tokens directives;
    Tokens body;
  };

  explicit Module(std::string ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const std::string text;
  const std::vector<Token> tokens;
  /// The 75 of `.target sm_75`.
  int architecture = 0;
  std::map<Token, Function> functions;
  /// Each kernel gives them a place when it first names them.
  std::map<Token, Declaration> shared_variables;
  /// `.global` and `.const` variables, as offsets into `data`. All devices share them.
  std::map<Token, std::uint64_t> variables;
  std::vector<std::byte> data;

 private:
  void add_function(Tokens& source);
  void add_variable(const Declaration& variable);
};

/// The first PTX in a fat binary, as the startup code from nvcc registers it.
std::string ptx_in(const void* fat_binary);

}  // namespace cuda_stand_in
