#include "tests/cuda_stand_in/ptx/ptx_module.hpp"

#include <fatbinary_section.h>

#include <cctype>
#include <cstring>
#include <utility>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"

namespace cuda_stand_in {
namespace {

// NVIDIA does not document these two. They are what nvcc 12 and 13 write.
struct FatBinaryHeader {
  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t entries_bytes;
};

struct FatBinaryEntry {
  static constexpr std::uint16_t ptx = 1;

  std::uint16_t kind, version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;
  std::uint32_t compressed_bytes;
};

void take_parameters(Tokens& source, Module::Function& function) {
  if (!source.take_if("(")) return;
  for (Tokens list = source.take_until(")"); !list.empty();) {
    function.parameters.emplace_back(list.take_until(","));
  }
}

}  // namespace

Module::Module(std::string ptx) : text(std::move(ptx)), tokens(tokenize(text)) {
  const std::string_view target = ".target sm_";
  if (const std::size_t at = text.find(target); at != std::string::npos) {
    architecture = std::stoi(text.substr(at + target.size(), 3));
  }
  for (Tokens source(tokens); !source.empty();) {
    const Token first = source.peek();
    const std::size_t linkage = first == ".visible" || first == ".weak" || first == ".extern";
    const Token kind = source.peek(linkage);
    if (kind == ".entry" || kind == ".func") {
      source.take_until(kind);
      add_function(source);
    } else if (kind == ".section") {
      source.take_until("{");
      source.take_until("}");
    } else {
      add_variable(Declaration(source.take_until(";")));
    }
  }
}

void Module::add_function(Tokens& source) {
  Function function;
  take_parameters(source, function);
  const Token name = source.take();
  take_parameters(source, function);
  if (source.take_if(";") || (source.take_if(".noreturn") && source.take_if(";"))) return;
  function.directives = source.take_until("{");
  function.body = source.take_until("}");
  functions[name] = function;
}

void Module::add_variable(const Declaration& variable) {
  if (variable.space == ".shared") {
    shared_variables.emplace(variable.name, variable);
    return;
  }
  std::uint64_t used = data.size();
  const std::uint64_t offset = variable.place(used);
  data.resize(used);
  Tokens values = variable.rest;
  for (std::uint64_t at = offset; !values.empty() && at < used;) {
    const bool negative = values.take_if("-");
    const Token token = values.take();
    if (token == "=" || token == "{" || token == "}" || token == ",") continue;
    // An initial value that is an address leaves the variable unknown to the kernels.
    if (std::isdigit(token[0]) == 0) return;
    const std::uint64_t value = negative ? -number_of(token) : number_of(token);
    std::memcpy(&data[at], &value, variable.element_bytes);
    at += variable.element_bytes;
  }
  variables[variable.name] = offset;
}

std::string ptx_in(const void* fat_binary) {
  const auto* const start =
      reinterpret_cast<const char*>(static_cast<const __fatBinC_Wrapper_t*>(fat_binary)->data);
  FatBinaryHeader header{};
  std::memcpy(&header, start, sizeof header);
  if (header.magic != 0xba55ed50) throw KernelError("the fat binary has an unknown format");

  for (std::uint64_t at = 0; at < header.entries_bytes;) {
    const char* const place = start + header.header_bytes + at;
    FatBinaryEntry entry{};
    std::memcpy(&entry, place, sizeof entry);
    if (entry.kind == FatBinaryEntry::ptx) {
      if (entry.compressed_bytes != 0)
        throw KernelError("the file was built without --no-compress");
      const char* const payload = place + entry.header_bytes;
      return {payload, strnlen(payload, entry.payload_bytes)};
    }
    at += entry.header_bytes + entry.payload_bytes;
  }
  throw KernelError("the file was built without PTX");
}

}  // namespace cuda_stand_in
