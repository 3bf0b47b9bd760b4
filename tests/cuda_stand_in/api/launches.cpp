// The calls with which nvcc's output registers and launches its kernels.

#include <cxxabi.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <optional>

#include "tests/cuda_stand_in/api/gpu_machine.hpp"
#include "tests/cuda_stand_in/ptx/decoder.hpp"
#include "tests/cuda_stand_in/ptx/kernel_error.hpp"
#include "tests/cuda_stand_in/ptx/running_grid.hpp"

namespace cuda_stand_in {
namespace {

/// The PTX is read when one of its kernels is first needed.
struct FatBinary {
  const void* image = nullptr;
  std::optional<Module> module{};
};

struct Function {
  FatBinary* binary;
  std::string name;
  std::optional<Kernel> kernel{};
  /// By device, where the program has raised the limit.
  std::map<int, std::size_t> max_dynamic_shared_bytes{};

  [[nodiscard]] std::size_t dynamic_shared_limit() const {
    const auto raised = max_dynamic_shared_bytes.find(current_device());
    return raised != max_dynamic_shared_bytes.end() ? raised->second
                                                    : default_shared_bytes - code().shared_bytes;
  }
  // NOLINTBEGIN(bugprone-unchecked-optional-access): `loaded_function` has filled both
  [[nodiscard]] const Kernel& code() const { return *kernel; }
  [[nodiscard]] Module& module() const { return *binary->module; }
  // NOLINTEND(bugprone-unchecked-optional-access)
};

/// By the address of the host's stub.
std::map<const void*, Function>& functions() {
  static auto* const all = new std::map<const void*, Function>;
  return *all;
}

[[noreturn]] void die_in(const std::string& kernel, const KernelError& error) {
  const char* const plain = abi::__cxa_demangle(kernel.c_str(), nullptr, nullptr, nullptr);
  die(std::string(error.what()) + ", in the kernel " + (plain != nullptr ? plain : kernel));
}

/// Null if it is not a kernel.
Function* loaded_function(const void* stub) {
  const auto found = functions().find(stub);
  if (found == functions().end()) return nullptr;
  Function& function = found->second;
  try {
    if (!function.binary->module) function.binary->module.emplace(ptx_in(function.binary->image));
    if (!function.kernel) function.kernel = decode_kernel(function.module(), function.name);
  } catch (const KernelError& error) {
    die_in(function.name, error);
  }
  return &function;
}

bool is_valid(const LaunchShape& shape, const Kernel& kernel) {
  return volume_of(shape.grid) > 0 && shape.grid[0] <= 0x7fffffff && shape.grid[1] <= 65535 &&
         shape.grid[2] <= 65535 && volume_of(shape.block) > 0 &&
         volume_of(shape.block) <= kernel.max_threads && shape.block[2] <= 64;
}

/// The action of one launch. A graph runs copies of one that has not started.
struct KernelRun {
  const Function& function;
  int device;
  LaunchShape shape;
  std::vector<std::byte> parameters;
  std::shared_ptr<RunningGrid> grid{};

  bool operator()() try {
    if (!grid) {
      AddressSpace memory(
          [on = device](std::uint64_t address) { return region_for_kernel(on, address); });
      memory.window(Window::parameters) = parameters;
      memory.window(Window::module) = function.module().data;
      grid = std::make_shared<RunningGrid>(function.code(), shape, std::move(memory));
    }
    return grid->advance();
  } catch (const KernelError& error) {
    die_in(function.name, error);
  }
};

/// What `<<<...>>>` leaves for the stub.
thread_local cudaLaunchConfig_t pushed_configuration;

}  // namespace

const void* kernel_from_ptx(const std::string& ptx, const std::string& name) {
  const std::lock_guard lock(machine().mutex);
  auto* const binary = new FatBinary;
  binary->module.emplace(ptx);
  functions().insert({binary, {binary, name}});
  return binary;
}

extern "C" {

void** __cudaRegisterFatBinary(void* image) {
  return reinterpret_cast<void**>(new FatBinary{image});
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar(void**, char*, char*, const char*, int, std::size_t, int, int) {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** binary, const char* stub, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  const std::lock_guard lock(machine().mutex);
  functions().insert({stub, {reinterpret_cast<FatBinary*>(binary), name}});
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     cudaStream_t stream) {
  pushed_configuration = {grid, block, shared_bytes, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       void* stream) {
  *grid = pushed_configuration.gridDim;
  *block = pushed_configuration.blockDim;
  *shared_bytes = pushed_configuration.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = pushed_configuration.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t handle) {
  const ApiCall call(__func__);
  cudaStream_t stream = stream_for(handle);
  if (stream == nullptr || stream->device != current_device())
    return failure(cudaErrorInvalidResourceHandle);
  const Function* const function = loaded_function(stub);
  if (function == nullptr) return failure(cudaErrorInvalidDeviceFunction);
  const Kernel& kernel = function->code();
  const LaunchShape shape{{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes};
  if (!is_valid(shape, kernel)) return failure(cudaErrorInvalidConfiguration);
  if (shared_bytes > function->dynamic_shared_limit()) return failure(cudaErrorInvalidValue);

  KernelRun run{*function, stream->device, shape, std::vector<std::byte>(kernel.parameter_bytes)};
  for (const Parameter& parameter : kernel.parameters) {
    std::memcpy(&run.parameters[parameter.offset], *arguments++, parameter.bytes);
  }
  machine().activity.kernels.push_back(
      {kernel.name, stream->device, handle, shape.grid, shape.block});
  return submit(stream, std::move(run));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* stub,
                                void** arguments) {
  return cudaLaunchKernel(stub, launch->gridDim, launch->blockDim, arguments,
                          launch->dynamicSmemBytes, launch->stream);
}

cudaError_t __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  const ApiCall call(__func__);
  const Function* const function = loaded_function(stub);
  if (function == nullptr) return failure(cudaErrorInvalidDeviceFunction);
  *attributes = {};
  attributes->sharedSizeBytes = function->code().shared_bytes;
  attributes->localSizeBytes = function->code().local_bytes;
  attributes->maxThreadsPerBlock = static_cast<int>(function->code().max_threads);
  attributes->maxDynamicSharedSizeBytes = static_cast<int>(function->dynamic_shared_limit());
  attributes->numRegs = 32;  // PTX does not say. With this many, registers never limit occupancy.
  attributes->ptxVersion = attributes->binaryVersion = function->module().architecture;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  const ApiCall call(__func__);
  Function* const function = loaded_function(stub);
  if (function == nullptr) return failure(cudaErrorInvalidDeviceFunction);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (value < 0 || value + function->code().shared_bytes > most_shared_bytes)
    return failure(cudaErrorInvalidValue);
  function->max_dynamic_shared_bytes[current_device()] = value;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                   int block_size,
                                                                   std::size_t shared_bytes,
                                                                   unsigned) {
  const ApiCall call(__func__);
  const Function* const function = loaded_function(stub);
  if (function == nullptr) return failure(cudaErrorInvalidDeviceFunction);
  if (block_size < 1) return failure(cudaErrorInvalidValue);
  constexpr std::size_t reserved = 1024;
  const std::size_t warps = (block_size - 1) / warp_size + 1;
  const std::size_t by_threads = threads_per_multiprocessor / warp_size / warps;
  const std::size_t by_memory =
      (most_shared_bytes + reserved) / (function->code().shared_bytes + shared_bytes + reserved);
  const bool fits = std::cmp_less_equal(block_size, function->code().max_threads) &&
                    shared_bytes <= function->dynamic_shared_limit();
  *blocks = fits ? static_cast<int>(std::min({by_threads, by_memory, std::size_t{32}})) : 0;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub,
                                                          int block_size,
                                                          std::size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, stub, block_size,
                                                                shared_bytes, 0);
}

}  // extern "C"
}  // namespace cuda_stand_in
