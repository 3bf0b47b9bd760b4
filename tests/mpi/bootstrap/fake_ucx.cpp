// What Weft asks of UCX, as a build for CUDA without support for threads answers it, and the symbol
// with which Open MPI says that it uses UCX.

#include <array>
#include <cstdint>
#include <cstdlib>

struct UcxAttributes {
  std::uint64_t field_mask;
  int max_thread_level;
};

extern "C" std::int8_t ucp_lib_query(void* argument) {
  auto* const attributes = static_cast<UcxAttributes*>(argument);
  constexpr int serialized = 1;
  if ((attributes->field_mask & 1) != 0) attributes->max_thread_level = serialized;
  return 0;
}

extern "C" {

struct {
  std::array<char, 84> before_name;
  std::array<char, 64> name;
} mca_pml_base_selected_component{{}, {"ucx"}};

void ucp_get_version(unsigned* major, unsigned* minor, unsigned* release) {
  *major = 1;
  *minor = *release = 0;
}
std::int8_t ucp_config_read(const char*, const char*, void**) { return 0; }
std::int8_t ucp_init_version(unsigned, unsigned, const void*, const void*, void**) { return 0; }

/// Any list of transports stands for one that leaves CUDA's out.
std::int8_t ucp_context_query(void*, void* argument) {
  auto* const attributes = static_cast<std::uint64_t*>(argument);
  if ((attributes[0] & 4) != 0) attributes[3] = std::getenv("UCX_TLS") != nullptr ? 0b1 : 0b111;
  return 0;
}

}  // extern "C"
