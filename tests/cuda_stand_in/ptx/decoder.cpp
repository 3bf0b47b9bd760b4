#include "tests/cuda_stand_in/ptx/decoder.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <set>
#include <utility>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"
#include "tests/cuda_stand_in/ptx/opcode.hpp"

namespace cuda_stand_in {
namespace {

void jump(GpuThread& thread, const Instruction& instruction) {
  thread.next = instruction.operands[0].constant;
}

void exit_thread(GpuThread& thread, const Instruction&) { thread.state = GpuThread::State::exited; }

void trap(GpuThread&, const Instruction&) { throw KernelError("a trap, or a failed assertion"); }

/// Every clock counts the host's nanoseconds.
void read_clock(GpuThread& thread, const Instruction& instruction) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  thread.set(instruction.operands[0], now / std::chrono::nanoseconds(1));
  thread.note_poll();
}

/// The step that computes a special register from the lane, or null if the name is not one.
Step special_register_step(Token name) {
  using Lane = std::uint64_t;
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer") return read_clock;
  if (name == "%lanemask_eq") return step_of<Lane>([](Lane n) { return Lane{1} << n; });
  if (name == "%lanemask_lt") return step_of<Lane>([](Lane n) { return (Lane{1} << n) - 1; });
  if (name == "%lanemask_le") return step_of<Lane>([](Lane n) { return (Lane{2} << n) - 1; });
  if (name == "%lanemask_ge") return step_of<Lane>([](Lane n) { return -(Lane{1} << n); });
  if (name == "%lanemask_gt") return step_of<Lane>([](Lane n) { return -(Lane{2} << n); });
  return nullptr;
}

const std::map<Token, Operand>& predefined_names() {
  static const auto* const names =
      new std::map<Token, Operand>{{"_", {slot::sink}},
                                   {"%laneid", {slot::lane}},
                                   {"WARP_SZ", {slot::zero, warp_size}},
                                   {"%tid.x", {slot::tid}},
                                   {"%tid.y", {slot::tid + 1}},
                                   {"%tid.z", {slot::tid + 2}},
                                   {"%ntid.x", {slot::ntid}},
                                   {"%ntid.y", {slot::ntid + 1}},
                                   {"%ntid.z", {slot::ntid + 2}},
                                   {"%ctaid.x", {slot::ctaid}},
                                   {"%ctaid.y", {slot::ctaid + 1}},
                                   {"%ctaid.z", {slot::ctaid + 2}},
                                   {"%nctaid.x", {slot::nctaid}},
                                   {"%nctaid.y", {slot::nctaid + 1}},
                                   {"%nctaid.z", {slot::nctaid + 2}}};
  return *names;
}

class Decoder {
 public:
  explicit Decoder(const Module& module) : module_(module) {}

  Kernel decode(Token name) {
    const Module::Function& entry = function_named(name);
    kernel_.name = name;
    std::vector<Operand> arguments;
    for (const Declaration& parameter : entry.parameters) {
      const std::uint64_t offset = parameter.place(kernel_.parameter_bytes);
      kernel_.parameters.push_back({offset, kernel_.parameter_bytes - offset});
      arguments.push_back({slot::zero, base_of(Window::parameters) + offset});
    }
    for (Tokens directives = entry.directives; !directives.empty();) {
      if (const Token word = directives.take(); word != ".maxntid" && word != ".reqntid") continue;
      kernel_.max_threads = number_of(directives.take());
      while (directives.take_if(",")) kernel_.max_threads *= number_of(directives.take());
    }
    add_function(entry, arguments, new_label());
    kernel_.code.push_back({exit_thread});
    for (Instruction& instruction : kernel_.code) {
      std::uint64_t& target = instruction.operands[0].constant;
      if (instruction.run == jump) target = labels_[target];
    }
    return std::move(kernel_);
  }

 private:
  /// The names of one pair of braces. A label's operand is its place in `labels_`.
  struct Scope {
    std::map<Token, Operand> names;
    std::set<Token> numbered_registers;
  };

  const Module::Function& function_named(Token name) const {
    const auto found = module_.functions.find(name);
    if (found == module_.functions.end())
      throw KernelError("there is no code for " + std::string(name));
    return found->second;
  }

  Operand new_register() { return {kernel_.slots++}; }
  Operand new_label() {
    labels_.push_back(0);
    return {slot::zero, labels_.size() - 1};
  }
  void place_label(Operand label) { labels_[label.constant] = kernel_.code.size(); }

  /// Each call gets its own copy of the code, with its own registers.
  void add_function(const Module::Function& function, const std::vector<Operand>& arguments,
                    Operand end) {
    if (arguments.size() != function.parameters.size())
      throw KernelError("the arguments do not match");
    if (std::ranges::count(callers_, &function) > 0) throw KernelError("the call is recursive");
    callers_.push_back(&function);
    std::vector<Scope> outer = std::exchange(scopes_, std::vector<Scope>(1));
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      scopes_[0].names[function.parameters[k].name] = arguments[k];
    }
    add_block(function.body, end);
    place_label(end);
    scopes_ = std::move(outer);
    callers_.pop_back();
  }

  void add_block(Tokens body, Operand end) {
    scopes_.emplace_back();
    const std::uint64_t outer_local_bytes = local_bytes_;
    for (Tokens ahead = body; !ahead.empty();) {
      const Token token = ahead.take();
      if (token == "{") ahead.take_until("}");
      if (ahead.take_if(":")) scopes_.back().names[token] = new_label();
    }
    while (!body.empty()) {
      if (body.take_if("{")) {
        add_block(body.take_until("}"), end);
      } else if (body.peek(1) == ":") {
        place_label(operand_named(body.take_until(":").peek()));
      } else {
        add_statement(body.take_until(";"), end);
      }
    }
    local_bytes_ = outer_local_bytes;
    scopes_.pop_back();
  }

  void add_statement(Tokens statement, Operand end) try {
    if (statement.empty() || statement.peek() == ".pragma") return;
    if (statement.peek().starts_with('.')) {
      declare(Declaration(statement));
    } else {
      add_instruction(statement, end);
    }
  } catch (const KernelError& error) {
    throw KernelError("cannot interpret \"" + statement.text() + "\": " + error.what());
  }

  void declare(const Declaration& variable) {
    Scope& scope = scopes_.back();
    if (variable.space == ".reg" && variable.is_numbered) {
      scope.numbered_registers.insert(variable.name);
    } else if (variable.space == ".reg") {
      scope.names[variable.name] = new_register();
      for (Tokens more = variable.rest; more.take_if(",");)
        scope.names[more.take()] = new_register();
    } else if (variable.space == ".shared") {
      scope.names[variable.name] = shared_address(variable);
    } else if (variable.space == ".local" || variable.space == ".param") {
      scope.names[variable.name] = {slot::zero,
                                    base_of(Window::local) + variable.place(local_bytes_)};
      kernel_.local_bytes = std::max(kernel_.local_bytes, local_bytes_);
    } else {
      throw KernelError("the directive is unknown");
    }
  }

  Operand shared_address(const Declaration& variable) {
    if (variable.is_extern) return {slot::dynamic_shared};
    const auto [known, is_new] = shared_offsets_.try_emplace(variable.name);
    if (is_new) known->second = variable.place(kernel_.shared_bytes);
    return {slot::zero, known->second};
  }

  /// A register that an instruction before the present one fills.
  Operand computed(Step step, Operand source) {
    const Operand result = new_register();
    kernel_.code.push_back({.run = step, .operands = {result, source}});
    return result;
  }

  Operand operand_named(Token name) {
    if (std::isdigit(name[0]) != 0) return {slot::zero, number_of(name)};
    const Token stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->names.find(name); found != scope->names.end())
        return found->second;
      if (stem != name && scope->numbered_registers.contains(stem))
        return scope->names[name] = new_register();
    }
    if (predefined_names().contains(name)) return predefined_names().at(name);
    if (const Step step = special_register_step(name)) return computed(step, {slot::lane});
    if (module_.shared_variables.contains(name))
      return shared_address(module_.shared_variables.at(name));
    if (!module_.variables.contains(name)) throw KernelError(std::string(name) + " is unknown");
    return {slot::zero, base_of(Window::module) + module_.variables.at(name)};
  }

  /// A name or a number, with a sign, a `!` or an offset.
  Operand take_operand(Tokens& source) {
    if (source.take_if("!"))
      return computed(compute<std::logical_not<>, bool>, take_operand(source));
    if (source.take_if("-")) return {slot::zero, -number_of(source.take())};
    Operand operand = operand_named(source.take());
    if (source.take_if("+")) operand.constant += take_operand(source).constant;
    return operand;
  }

  /// Brackets and commas mean nothing that the opcode does not also say.
  std::vector<Operand> operands_in(Tokens source) {
    std::vector<Operand> operands;
    while (!source.empty()) {
      if (Token("{}[](),|").find(source.peek()) != Token::npos) {
        source.take();
      } else {
        operands.push_back(take_operand(source));
      }
    }
    return operands;
  }

  void add_call(Tokens source, Instruction guarded) {
    std::vector<Operand> arguments;
    if (source.peek() == "(") arguments = operands_in(source.take_until(","));
    const Token callee = source.take();
    if (callee == "__assertfail") {
      guarded.run = trap;
      kernel_.code.push_back(guarded);
      return;
    }
    for (const Operand& argument : operands_in(source)) arguments.push_back(argument);
    const Operand end = new_label();
    kernel_.code.push_back(
        {.run = jump, .guard = guarded.guard, .skip_if = !guarded.skip_if, .operands = {end}});
    add_function(function_named(callee), arguments, end);
  }

  void add_instruction(Tokens source, Operand end) {
    Instruction instruction;
    if (source.take_if("@")) {
      instruction.skip_if = source.take_if("!");
      instruction.guard = operand_named(source.take()).slot;
    }
    Opcode opcode(source.take());
    if (opcode.name == "call") return add_call(source, instruction);

    opcode.several_results = source.peek() == "{" || source.peek(1) == "|";
    const std::vector<Operand> operands =
        opcode.name == "ret" ? std::vector{end} : operands_in(source);
    if (operands.size() > instruction.operands.size())
      throw KernelError("it has too many operands");
    std::ranges::copy(operands, instruction.operands.begin());
    opcode.operand_count = static_cast<int>(operands.size());
    const auto has = [&](Token word) { return std::ranges::count(opcode.modifiers, word) > 0; };
    if (opcode.name == "ld" && (has("volatile") || has("relaxed") || has("acquire") || has("cg"))) {
      kernel_.polls = true;
    }

    instruction.run = control_step(opcode);
    for (const auto choose :
         {conversion_step, memory_step, synchronization_step, floating_point_step, integer_step}) {
      if (instruction.run == nullptr) instruction.run = choose(opcode, instruction);
    }
    if (instruction.run == nullptr || !opcode.modifiers.empty())
      throw KernelError("the instruction is unknown");
    kernel_.code.push_back(instruction);
  }

  static Step control_step(Opcode& opcode) {
    if (opcode.name == "exit") return exit_thread;
    if (opcode.name == "trap") return trap;
    if (opcode.name != "bra" && opcode.name != "ret") return nullptr;
    opcode.take("uni");
    return jump;
  }

  const Module& module_;
  Kernel kernel_;
  std::vector<Scope> scopes_;
  std::vector<const Module::Function*> callers_;
  /// Where each label stands in the code.
  std::vector<std::size_t> labels_;
  std::map<Token, std::uint64_t> shared_offsets_;
  /// What the open scopes use.
  std::uint64_t local_bytes_ = 0;
};

}  // namespace

Kernel decode_kernel(const Module& module, Token name) { return Decoder(module).decode(name); }

}  // namespace cuda_stand_in
